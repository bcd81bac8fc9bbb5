//! Passwords after short flags, which mean a password only to some programs.

use std::ops::Range;

use crate::values::Value;

/// How a flag takes its password.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// As in `-psecret`.
    Joined,
    /// As in `-p secret`.
    Next,
    /// As in `-u name:secret`.
    Login,
}

#[rustfmt::skip]
const PROGRAMS: &[(&[&str], &[&str], Takes)] = &[
    (&["mysql", "mysqldump", "mysqladmin", "mariadb", "7z", "unrar"], &["-p"], Takes::Joined),
    (&["sshpass", "login", "mongo", "mongosh", "mongodump"], &["-p"], Takes::Next),
    (&["redis-cli"], &["-a"], Takes::Next),
    (&["sqlcmd", "zip", "unzip", "mosquitto_pub", "mosquitto_sub"], &["-P"], Takes::Next),
    (&["curl", "http"], &["-u", "--user", "-U", "--proxy-user", "-a"], Takes::Login),
    // In a `.netrc` file, a space is all that parts a password from its name.
    (&["machine"], &["password"], Takes::Next),
];

/// The password flags of the program that the current line runs, if it has any.
#[derive(Default)]
pub struct Command(Option<(&'static [&'static str], Takes)>);

impl Command {
    /// Moves on by one word, and the gap before it.
    pub fn read(&mut self, gap: &str, word: &str) {
        let ends = || gap.contains(['\n', '|', ';']) || gap.contains("&&") || gap.contains(r"\n");
        if self.0.is_some() && ends() && !gap.contains("\\\n") && !gap.contains(r"\\\n") {
            self.0 = None;
        }
        let program = PROGRAMS.iter().find(|(names, ..)| names.contains(&word));
        if let Some(&(_, flags, takes)) = program.filter(|_| self.0.is_none()) {
            self.0 = Some((flags, takes));
        }
    }

    /// The password that follows the word, if that is one of the program's flags.
    pub fn password(&mut self, text: &str, word: Range<usize>) -> Option<Range<usize>> {
        let (flags, takes) = self.0?;
        let flag = flags.iter().find(|flag| match takes {
            Takes::Joined => text[word.clone()].starts_with(**flag),
            _ => text[word.clone()] == ***flag,
        })?;
        let after = word.start + flag.len();
        let spaced = text[after..].starts_with([' ', '=']);
        if spaced == (takes == Takes::Joined) {
            return None;
        }
        let value = Value::at(text, after + usize::from(spaced))?;
        let name = match takes {
            Takes::Login => value.start.find(':')? + 1,
            _ => 0,
        };
        // After `sshpass -p`, the next `-p` is the port of `ssh`.
        self.0 = None;
        let (range, password) = (value.range(), &value.start[name..]);
        (!crate::values::is_placeholder(password) && !password.starts_with('-'))
            .then_some(range.start + name..range.end)
    }
}
