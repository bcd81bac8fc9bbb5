//! Words that suggest a standing rule or a fact about the user.

/// Each list has its weight and its cues, `|` apart. A cue matches whole words, unless it is in a
/// script that is written without spaces.
const CUES: [(i32, &str); 3] = [
    // These say that something is to last.
    (
        40,
        "always|never|from now on|going forward|in future|in the future|whenever|every time|remember|\
        keep in mind|no longer|anymore|prefer|allergic|rule|off limits|forbidden|at most|deadline|\
        call me|toujours|jamais|désormais|dorénavant|allergique|immer|nie|niemals|ab jetzt|ab sofort|\
        allergisch|siempre|nunca|a partir de ahora|recuerda|alérgico|alérgica|sempre|d'ora in poi|\
        altijd|nooit|alltid|aldrig|zawsze|nigdy|vždy|nikdy|asla|her zaman|bundan sonra|selalu|jangan|\
        luôn|không bao giờ|всегда|никогда|запомни|отныне|аллергия|завжди|ніколи|πάντα|ποτέ|תמיד|\
        לעולם|دائما|دائماً|أبدا|أبداً|همیشه|هرگز|हमेशा|कभी|ห้าม|เสมอ|总是|永远|始终|以后|记住|过敏|禁止|\
        必ず|常に|絶対|今後|アレルギー|항상|절대|앞으로|알레르기",
    ),
    // These are about the user.
    (
        25,
        "i am|i'm|my|our|we use|i have|i live|i work|i like|i hate|je suis|mon|mes|ich bin|mein|meine|\
        soy|mi|mis|sou|meu|minha|sono|mio|mia|ik ben|mijn|jestem|mój|moja|benim|saya|của tôi|мой|моя|\
        меня|אני|שלי|أنا|मेरा|मेरी|ของฉัน|我是|我的|我叫|私は|私の|저는|나는",
    ),
    // These give orders and corrections.
    (
        15,
        "don't|do not|must|mustn't|only|avoid|use|need|needs|not|instead|actually|pas|doit|nicht|kein|\
        keine|muss|nur|debe|solo|não|non|niet|не|нельзя|только|لا|मत|不要|必须|只能|ないで|마세요",
    ),
];

/// How strongly the wording suggests a standing rule or fact, from 0 to 80.
pub fn cues(words: &str) -> i32 {
    weigh(words, &CUES)
}

/// Whether the wording says that something is to last.
pub fn is_lasting(words: &str) -> bool {
    weigh(words, &CUES[..1]) > 0
}

/// The words in lower case, each with a space on both sides.
pub fn spaced(words: &str) -> String {
    let lower = words.to_lowercase().replace('’', "'");
    let is_break = |c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '\'';
    format!(" {} ", lower.replace(is_break, " "))
}

fn weigh(words: &str, lists: &[(i32, &str)]) -> i32 {
    let spaced = spaced(words);
    let is_ascii = spaced.is_ascii();
    let has = |cue: &str| {
        let is_unspaced = cue.starts_with(|first| first >= '\u{e00}');
        let is_whole =
            |at: usize| spaced[..at].ends_with(' ') && spaced[at + cue.len()..].starts_with(' ');
        (!is_ascii || cue.is_ascii())
            && spaced.contains(cue)
            && (is_unspaced || spaced.match_indices(cue).any(|(at, _)| is_whole(at)))
    };
    let found = lists.iter().filter(|(_, cues)| cues.split('|').any(has));
    found.map(|(weight, _)| weight).sum()
}
