//! Different characters that stand for one letter: keyboard variants, homoglyphs and digraphs.

/// Latin capitals and their homoglyphs in another script, in the same order.
struct Homoglyphs {
    is_in_script: fn(char) -> bool,
    latin: &'static str,
    native: &'static str,
}

const SCRIPTS: [Homoglyphs; 2] = [
    Homoglyphs {
        is_in_script: |letter| matches!(letter, '\u{400}'..='\u{52f}'),
        latin: "ABCEHIJKMOPSTXY",
        native: "АВСЕНІЈКМОРЅТХУ",
    },
    // A lower-case u and v resemble υ and ν.
    Homoglyphs {
        is_in_script: |letter| matches!(letter, '\u{370}'..='\u{3ff}'),
        latin: "ABEHIKMNOPTXYZUV",
        native: "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖΥΝ",
    },
];

/// The basic Arabic letter for a variant that Arabic, Persian and Urdu keyboards interchange with it.
pub(super) fn unify_arabic(letter: char) -> char {
    match letter {
        'أ' | 'إ' | 'آ' | 'ٱ' => 'ا',
        'ى' | 'ی' | 'ئ' | 'ے' | 'ۓ' => 'ي',
        'ک' | 'ڪ' => 'ك',
        'ة' | 'ۃ' | 'ۀ' | 'ہ' | 'ۂ' | 'ھ' | 'ە' => 'ه',
        'ؤ' => 'و',
        _ => letter,
    }
}

/// A folded `word` that mixes Latin with Cyrillic or Greek, rewritten in one script. `None` if there is no such form.
pub(super) fn unify_script(word: &str) -> Option<String> {
    let latin_count = word.bytes().filter(u8::is_ascii_uppercase).count();
    let script = SCRIPTS.iter().find(|script| latin_count > 0 && word.contains(script.is_in_script))?;
    let translate = |is_source: fn(char) -> bool, from: &str, to: &str| -> Option<String> {
        let find_homoglyph = |letter| from.chars().zip(to.chars()).find(|pair| pair.0 == letter).map(|pair| pair.1);
        word.chars().map(|letter| if is_source(letter) { find_homoglyph(letter) } else { Some(letter) }).collect()
    };
    let native = translate(|letter| letter.is_ascii_uppercase(), script.latin, script.native);
    let latin = translate(script.is_in_script, script.native, script.latin);
    if latin_count > word.matches(script.is_in_script).count() { latin.or(native) } else { native.or(latin) }
}

/// The other ASCII spellings of NFC `text`: with digraphs (Müller as Mueller), and with ß as a single s.
pub(crate) fn list_spelling_variants(text: &str) -> impl Iterator<Item = String> {
    let get_digraph = |letter| match letter {
        'ä' | 'Ä' => Some("AE"),
        'ö' | 'Ö' | 'ø' | 'Ø' => Some("OE"),
        'ü' | 'Ü' => Some("UE"),
        'å' | 'Å' => Some("AA"),
        _ => None,
    };
    let with_digraphs = text.contains(|letter| get_digraph(letter).is_some()).then(|| {
        let mut variant = String::with_capacity(text.len());
        for letter in text.chars() {
            variant.push_str(get_digraph(letter).unwrap_or(letter.encode_utf8(&mut [0; 4])));
        }
        variant
    });
    // "Straße" is in most German addresses, and is not written with one s.
    with_digraphs
        .into_iter()
        .chain((text.contains(['ß', 'ẞ']) && !text.contains("traße")).then(|| text.replace(['ß', 'ẞ'], "s")))
}
