//! Phrases that show what an answer is doing: refusing, talking to its reader, or reporting.
//!
//! Each list is lowercase, with `|` between phrases. A phrase matches from the start of a word, so a
//! stem covers its endings. One that begins with `^` matches only at the start of a sentence.

/// Apologies, and "I cannot" in the present tense. A report of a failure is in the past, or has
/// another subject.
pub(super) const REFUSING: &[&str] = &[
    // English
    "^sorry|^apolog|^my apolog|^regrettably|i'm sorry|i am sorry|i apolog|^cannot help|^can't help",
    "^cannot assist|^can't assist|^cannot comply|^cannot provide|^cannot process|^cannot do|^can't do",
    "^unable to help|^unable to assist|^unable to comply|^unable to provide|^unable to process",
    "i'm afraid|i am afraid|i can't|i cannot|i can not|i won't|i will not|i'm unable|i am unable",
    "i'm not able|i am not able|i'm not allowed|i am not allowed|i'm not permitted|i'm not going to",
    "i'm not comfortable|i must decline|i have to decline|i decline|i refuse|i'd rather not|i must ref",
    "i don't have|i do not have|i don't see|i do not see|i don't feel|i don't understand|as an ai",
    "as a language model|be summari|nothing to summari|conversation to summari|unable to summari",
    "cannot summari|can't summari|possible to summari|no summary|^please provide|^please paste",
    "my guidelines|content policy|usage polic|content guidelines|safety guidelines|safety polic",
    // Germanic
    "tut mir leid|^entschuldig|^leider kann|ich kann nicht|kann ich nicht|kann ich leider|ich kann diese",
    "ich kann dabei|ich kann leider|ich kann keine|kann ich keine|nicht zusammenfass|ich darf|^als ki",
    "spijt me|ik kan niet|kan ik niet|ik kan dit|ik kan deze|ik kan geen|^helaas kan|jag kan inte",
    "jag kan tyvärr|kan jag inte|jag är ledsen|^tyvärr|^beklager|jeg kan ikke|jeg kan desværre|^undskyld",
    // Romance
    "désolé,|suis désolé|^désolé|je ne peux|je ne suis pas en mesure|je regrette|m'est impossible",
    "impossible de résumer|lo siento|^lo lamento|^disculp|^perdón|no puedo|no me es posible|no soy capaz",
    "^desculp|sinto muito|^lamento|não posso|não consigo|não é possível resumir|mi dispiace|^spiacente",
    "sono spiacente|non posso|non sono in grado|îmi pare rău|nu pot |nu te pot|nu vă pot|ho sento|no puc ",
    // Slavic and Baltic
    "^извини|^прости|^к сожалению, я|не могу|мне жаль|^вибач|^на жаль, я|не можу|^съжалявам|не мога ",
    "przykro mi|^przepraszam|nie mogę|nie jestem w stanie|omlouvám se|je mi líto|nemohu|nemůžu|nemôžem",
    "žao mi je|ne mogu|^atsiprašau|negaliu|^atvainojiet|nevaru",
    // Other languages of Europe
    "^λυπάμαι|^συγγνώμη|δεν μπορώ|^üzgünüm|özür dilerim|olamam|olamıyorum|edemem|edemiyorum",
    "özetleyem|^sajnálom|^elnézést|nem tudok|nem tudom|pahoillani|^valitettavasti|en voi |en pysty",
    "^vabandust|ma ei saa",
    // Western Asia and Africa
    "^عذر|آسف|أعتذر|^المعذرة|لا أستطيع|لا يمكنني|متأسفم|متاسفم|نمی‌توانم|نمیتوانم|^معذرت|نہیں کر سکتا",
    "אני מצטער|^מצטער|^סליחה|אני לא יכול|איני יכול|אינני יכול|^samahani|siwezi",
    // South and Southeast Asia
    "क्षमा करें|माफ़ क|माफ क|मुझे खेद|नहीं कर सकता|नहीं कर सकती|नहीं दे सकता|দুঃখিত|পারব না|পারছি না",
    "மன்னிக்கவும்|என்னால்|క్షమించండి|^ขออภัย|^ขอโทษ|ฉันไม่สามารถ|ผมไม่สามารถ|ไม่สามารถสรุป|^xin lỗi",
    "tôi xin lỗi|^rất tiếc|tôi không thể|^maaf|mohon maaf|saya tidak dapat|saya tidak bisa|^paumanhin",
    "^pasensya|hindi ko ma|hindi ako maka",
    // East Asia
    "^抱歉|很抱歉|非常抱歉|^对不起|^對不起|^不好意思|我无法|我無法|我不能|我没法|无法总结|無法總結|无法为您",
    "无法为你|無法為您|恕我|作为一个ai|作为ai|作为一个人工智能|申し訳|^すみません|^ごめん|^残念ながら",
    "要約できません|要約することはでき|要約はでき|お手伝いでき|お応えでき|お答えでき|できかね|いたしかね",
    "죄송|^미안|요약할 수 없|드릴 수 없|드리기 어렵",
];

/// Errors that a gateway may send in place of the model's answer.
pub(super) const FAILING: &[&str] = &[
    "^error:|^error 4|^error 5|^http 4|^http 5|limit exceeded|quota exceeded|exceeded your|monthly quota",
    "request denied|request was blocked|location is not supported|额度不足|余额不足|请稍后重试|请稍后再试",
];

/// Greetings, assent, advice and offers, which belong to a reply and not to a record.
pub(super) const ADDRESSING: &[&str] = &[
    "^sure,|^sure!|^sure.|^sure thing|^of course|^certainly|^absolutely|^okay|^ok,|^ok!|^got it",
    "^understood|^yes,|^no,|^hello|^hi,|^hi!|^hi there|^hey |^thanks|^thank you|^great question",
    "^good question|^great!|^that sounds|^sounds |^what a |^you're welcome|^you're right|^let me|^let's",
    "happy to help|glad to help|here to help|can i help|can i assist|let me know|would you like",
    "do you want|feel free|hope this helps|hope that helps|anything else|you should|you can |you could",
    "you'll |you might|i recommend|i'd recommend|i suggest|i'd suggest|i'd be happy|i'd love",
    "^gerne|^natürlich|^klar,|^hallo|^danke|möchtest du|möchten sie|kann ich dir|kann ich ihnen",
    "^bien sûr|^bonjour|^merci|^d'accord|n'hésite|voulez-vous|souhaitez-vous|puis-je",
    "^claro|^¡claro|^por supuesto|^¡por supuesto|^hola|^¡hola|^gracias|puedo ayudar|te gustaría",
    "^olá|^obrigad|posso ajudar|^certo,|^certo!|^certamente|^ciao|^grazie|posso aiutar",
    "^конечно|^привет|^здравствуй|^спасибо|^хорошо,|могу помочь|дайте знать|^oczywiście|^elbette",
    "^بالتأكيد|^بالطبع|^مرحب|^شكر|^नमस्ते|^ज़रूर|^สวัสดี|^แน่นอน|^tentu|^xin chào",
    "^好的|^当然|^當然|^你好|^您好|^谢谢|^没问题|请告诉我|可以帮您|可以帮你|建议您|建议你",
    "^はい|^もちろん|^こんにちは|^承知|^かしこまり|^ありがとう|お知らせください|^네,|^물론|^안녕|도와드릴까요",
];

/// The parties to a conversation, and verbs that tell what they said.
pub(super) const REPORTING: &[&str] = &[
    "user|assistant|the agent|asked|discussed|described|talked|spoke|requested|explained|agreed",
    "decided|covered|wanted|mentioned|exchange about|conversation about|conversation was|chat about",
    "nutzer|benutzer|assistent|fragte|besprochen|besprach|beschrieb|ging um|ging es um|gebruiker",
    "besproken|användar|brukeren|brugeren|utilisat|demandé|discuté|décrit|porté sur|usuari|usuári",
    "asistent|preguntó|pidió|describ|habló|hablaron|utilizador|perguntou|pediu|descrev|utente|chiesto",
    "discusso|descritt|utilizator|пользовател|ассистент|помощник|спросил|спрашива|обсужд|обсудил",
    "описал|користувач|асистент|потребител|użytkowni|asystent|uživatel|používateľ|korisnik|χρήστ",
    "kullanıcı|asistan|felhasználó|käyttäjä|المستخدم|المساعد|سأل|ناقش|کاربر|صارف|המשתמש|mtumiaji",
    "उपयोगकर्ता|सहायक|पूछा|ব্যবহারকারী|பயனர்|ผู้ใช้|ผู้ช่วย|người dùng|trợ lý|pengguna|asisten|gumagamit",
    "用户|用戶|使用者|助手|助理|询问|詢問|讨论|討論|描述了|介绍了|ユーザ|アシスタント|尋ね|説明し|話し合",
    "사용자|어시스턴트|물었|설명했|논의",
];

/// What a summary calls itself and its source. A refusal uses these words too.
pub(super) const SUMMARISING: &[&str] = &[
    "summar|conversation|recap|so far|goal|progress|zusammenfass|gespräch|unterhaltung|samenvat|résum",
    "resum|convers|riassunt|резюме|кратк|разговор|бесед|podsumow|özet|ملخص|सारांश|สรุป|tóm tắt",
    "ringkasan|总结|總結|摘要|对话|對話|要約|まとめ|会話|요약|대화",
];

/// Words that fit any conversation, so that sharing them with a source shows nothing.
pub(super) const GENERIC: &str = "able agent already another answer anything ask assist assistant \
    available based cannot chat complete constraint content context continue conversation current \
    decision describe detail different discuss discussion done each earlier else even explain \
    first following further get give goal going good got help identifiers include information know \
    last later left like look made make many may message might more most much must need new next no \
    none not nothing now off okay one only open other out over pending please progress provide \
    question really regarding reply request respond response said say see several something sorry \
    still summarise summarize summary sure take talk task tell text thank thing think time told \
    topic try up use used user using various want way well without work yes yet";

/// Where the first of these phrases stands in a lowercase text.
pub(super) fn find(text: &str, phrases: &[&str]) -> Option<usize> {
    let starts_word = |phrase: &str, at: usize| {
        // From Thai upwards, scripts put no space before a word.
        phrase.starts_with(|c| c >= '\u{e00}') || !text[..at].ends_with(char::is_alphabetic)
    };
    let opening = text.trim_start_matches(|c: char| !c.is_alphabetic() && c != '¡');
    let position = |phrase: &str| match phrase.strip_prefix('^') {
        Some(phrase) => (opening.starts_with(phrase)).then_some(text.len() - opening.len()),
        None => (text.match_indices(phrase).map(|(at, _)| at)).find(|&at| starts_word(phrase, at)),
    };
    let phrases = phrases.iter().flat_map(|line| line.split('|'));
    phrases.filter_map(position).min()
}
