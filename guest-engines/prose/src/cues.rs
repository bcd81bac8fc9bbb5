//! Words that suggest a standing rule or a fact about the user.

use std::collections::BTreeMap;
use std::sync::LazyLock;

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
    let weights = CUES.iter().zip(lists_with_a_cue(words));
    weights
        .filter_map(|(&(weight, _), has)| has.then_some(weight))
        .sum()
}

/// Whether the wording says that something is to last.
pub fn is_lasting(words: &str) -> bool {
    lists_with_a_cue(words)[0]
}

/// The words in lower case, each with a space on both sides.
pub fn spaced(words: &str) -> String {
    let lower = words.to_lowercase().replace('’', "'");
    let is_break = |c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '\'';
    format!(" {} ", lower.replace(is_break, " "))
}

/// Each cue with its list, by its first word. Those that may stand inside a word are under `""`.
static BY_FIRST_WORD: LazyLock<BTreeMap<&str, Vec<(&str, usize)>>> = LazyLock::new(|| {
    let mut index = BTreeMap::<_, Vec<_>>::new();
    for (list, (_, cues)) in CUES.iter().enumerate() {
        for cue in cues.split('|') {
            let is_unspaced = cue.starts_with(|first| first >= '\u{e00}');
            let first = cue.split(' ').next().filter(|_| !is_unspaced);
            index
                .entry(first.unwrap_or(""))
                .or_default()
                .push((cue, list));
        }
    }
    index
});

fn lists_with_a_cue(words: &str) -> [bool; CUES.len()] {
    let (spaced, mut found) = (spaced(words), [false; CUES.len()]);
    let starting_with = |word| BY_FIRST_WORD.get(word).into_iter().flatten();
    for (space, _) in spaced.match_indices(' ') {
        let rest = &spaced[space + 1..];
        let word = rest.split(' ').next().filter(|word| !word.is_empty());
        for &(cue, list) in word.into_iter().flat_map(starting_with) {
            found[list] |= rest.strip_prefix(cue).is_some_and(|it| it.starts_with(' '));
        }
    }
    if !spaced.is_ascii() {
        for &(cue, list) in starting_with("") {
            found[list] |= spaced.contains(cue);
        }
    }
    found
}
