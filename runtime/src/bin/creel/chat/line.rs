//! What a line of input asks for.

pub const HELP: &str = "  /status                  how full the context is
  /context [list|detail]   what fills it
  /usage tokens|off        show or hide each reply's tokens
  /compact [instructions]  compact now
  /new                     start afresh
  /quit                    leave, as Ctrl-D does
  End a line with \\ to go on typing. Ctrl-C stops a reply.";

#[derive(PartialEq)]
pub enum Line<'a> {
    Blank,
    Say(&'a str),
    Show(View),
    Usage(bool),
    Compact(Option<&'a str>),
    New,
    Help,
    Quit,
    Unknown(&'a str),
}

#[derive(PartialEq)]
pub enum View {
    Status,
    List,
    Detail,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Self {
        let line = text.trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        // "/etc/hosts is wrong" is a message.
        let command = (word.strip_prefix('/')).filter(|name| name.chars().all(char::is_alphabetic));
        match (command, rest.trim()) {
            (None, _) if line.is_empty() => Self::Blank,
            (None, _) => Self::Say(text),
            (Some("status"), "") => Self::Show(View::Status),
            (Some("context"), "" | "list") => Self::Show(View::List),
            (Some("context"), "detail") => Self::Show(View::Detail),
            (Some("usage"), "" | "tokens") => Self::Usage(true),
            (Some("usage"), "off") => Self::Usage(false),
            (Some("compact"), "") => Self::Compact(None),
            (Some("compact"), instructions) => Self::Compact(Some(instructions)),
            (Some("new" | "reset"), "") => Self::New,
            (Some("help"), "") => Self::Help,
            (Some("quit" | "exit"), "") => Self::Quit,
            (Some(_), _) => Self::Unknown(line),
        }
    }
}
