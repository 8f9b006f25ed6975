//! The signature of a function, such as `<s-nn?:s>`.

pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
}

#[derive(Default)]
pub(crate) struct Parameter {
    /// The letters of the types that it takes. Undefined is `m`.
    pub types: String,
    /// Whether a value that is not an array is put into one.
    pub is_array: bool,
    /// The letter of the type that each item of the array must have.
    pub item_type: Option<char>,
    pub takes_context: bool,
    pub is_optional: bool,
    pub repeats: bool,
}

impl Signature {
    /// `text` is what follows the first `<`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (mut parameters, mut letters) = (Vec::<Parameter>::new(), text.chars());
        while let Some(letter) = letters.next() {
            let types = match (letter, parameters.last_mut()) {
                (':', _) => break,
                ('s' | 'n' | 'b' | 'l' | 'o', _) => format!("{letter}m"),
                ('a' | 'x', _) => "asnblfom".to_owned(),
                ('j', _) => "asnblom".to_owned(),
                ('f', _) => "f".to_owned(),
                ('(', _) => letters.by_ref().take_while(|it| *it != ')').chain(['m']).collect(),
                ('<', Some(last)) if last.is_array || last.types == "f" => {
                    let mut depth = 1;
                    let inner = letters.by_ref().take_while(|letter| {
                        depth += i32::from(*letter == '<') - i32::from(*letter == '>');
                        depth > 0
                    });
                    last.item_type = inner.reduce(|first, _| first);
                    continue;
                }
                ('<', _) => return Err("S0401: only an array or a function has a type parameter"),
                (_, Some(last)) => {
                    last.takes_context |= letter == '-';
                    last.is_optional |= letter == '?';
                    last.repeats |= letter == '+';
                    continue;
                }
                (_, None) => continue,
            };
            if types.contains('<') {
                return Err("S0402: a choice of types cannot have a type parameter");
            }
            parameters.push(Parameter { types, is_array: letter == 'a', ..Parameter::default() });
        }
        Ok(Self { parameters })
    }
}
