//! Splits source into tokens. Only strings and comments may hold bytes outside ASCII.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Punctuation or a keyword.
    Symbol,
    Identifier,
    Number,
    String,
    Invalid(&'static str),
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub line: u32,
    /// Where it starts in the source, which identifies it from one pass to the next.
    pub offset: usize,
}

impl<'a> Token<'a> {
    /// Its text, unless it is a string or is invalid.
    pub fn word(&self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    /// Its text if it is punctuation or a keyword, and otherwise nothing.
    pub fn symbol(&self) -> &'a str {
        if self.kind == Kind::Symbol { self.word() } else { "" }
    }
}

const KEYWORDS: [&str; 16] = [
    "and", "class", "else", "false", "for", "fun", "if", "nil", "or", "print", "return", "super",
    "this", "true", "var", "while",
];

const EXTENDED_KEYWORDS: [&str; 4] = ["catch", "finally", "throw", "try"];

/// Drops a byte-order mark, and ends each line with LF. A lone CR ends one only if no LF does.
pub fn normalize(source: &[u8]) -> Vec<u8> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let line_end = if source.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = source.split(|&byte| byte == line_end);
    Vec::from_iter(lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))).join(&b'\n')
}

pub struct Scanner<'a> {
    source: &'a [u8],
    offset: usize,
    line: u32,
    is_extended: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a [u8], is_extended: bool) -> Self {
        Self { source, offset: 0, line: 1, is_extended }
    }

    fn rest(&self) -> &'a [u8] {
        &self.source[self.offset..]
    }

    fn skip_while(&mut self, matches: impl Fn(&u8) -> bool) {
        while let Some(&byte) = self.rest().first().filter(|byte| matches(byte)) {
            self.line = self.line.saturating_add(u32::from(byte == b'\n'));
            self.offset += 1;
        }
    }

    fn accept(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        self.offset += usize::from(is_next);
        is_next
    }

    pub fn next_token(&mut self) -> Token<'a> {
        loop {
            self.skip_while(|byte| b" \t\r\n".contains(byte));
            if !self.rest().starts_with(b"//") {
                break;
            }
            self.skip_while(|&byte| byte != b'\n');
        }
        let offset = self.offset;
        let kind = self.scan();
        Token { kind, text: &self.source[offset..self.offset], line: self.line, offset }
    }

    fn scan(&mut self) -> Kind {
        let (start, Some(&first)) = (self.offset, self.rest().first()) else { return Kind::End };
        self.offset += 1;
        match first {
            b'(' | b')' | b'{' | b'}' | b',' | b'.' | b'-' | b'+' | b';' | b'/' | b'*' => {
                Kind::Symbol
            }
            b'[' | b']' if self.is_extended => Kind::Symbol,
            b'!' | b'=' | b'<' | b'>' => {
                self.accept(b'=');
                Kind::Symbol
            }
            b'"' => {
                self.skip_while(|&byte| byte != b'"');
                if self.accept(b'"') { Kind::String } else { Kind::Invalid("Unterminated string.") }
            }
            b'0'..=b'9' => {
                self.skip_while(u8::is_ascii_digit);
                if let [b'.', b'0'..=b'9', ..] = self.rest() {
                    self.offset += 1;
                    self.skip_while(u8::is_ascii_digit);
                }
                Kind::Number
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.skip_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
                let word = &self.source[start..self.offset];
                let is_among = |keywords: &[&str]| keywords.iter().any(|it| it.as_bytes() == word);
                let is_keyword =
                    is_among(&KEYWORDS) || self.is_extended && is_among(&EXTENDED_KEYWORDS);
                if is_keyword { Kind::Symbol } else { Kind::Identifier }
            }
            _ => Kind::Invalid("Unexpected character."),
        }
    }
}
