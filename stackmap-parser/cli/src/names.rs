//! Names from a file: demangling them, and printing them so that they stay text.

use std::fmt::{self, Write};

use stackmap_parser::file::Format;

/// Mangled names use back-references, so a short one can stand for gigabytes.
const MAX_DEMANGLED_SIZE: usize = 4096;
const MAX_BRIEF_SIZE: usize = 200;

/// The name in the source language, if it differs from the symbol.
pub fn demangle(symbol: &[u8], format: Option<Format>) -> Option<String> {
    let symbol = str::from_utf8(symbol).ok()?;
    let unprefixed = symbol.strip_prefix('_').filter(|_| format == Some(Format::MachO));
    rust_or_cpp(unprefixed.unwrap_or(symbol)).or_else(|| unprefixed.map(str::to_owned))
}

fn rust_or_cpp(symbol: &str) -> Option<String> {
    // Without this test, `i` would be the C++ type `int`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    let mut name = Bounded(String::new());
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}").ok()?,
        Err(_) => {
            let cpp = cpp_demangle::Symbol::new(symbol).ok()?;
            cpp.structured_demangle(&mut name, &Default::default()).ok()?;
        }
    }
    Some(name.0)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_DEMANGLED_SIZE {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// Whether a terminal would act on the character, or let it break or reorder the line.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Prints bytes with control characters and invalid UTF-8 escaped.
pub struct Escaped<'a>(pub &'a [u8]);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                if is_control(character) {
                    write!(f, "{}", character.escape_default())?;
                } else {
                    f.write_char(character)?;
                }
            }
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// Like [`Escaped`] but cut short, for a name that is repeated on many lines.
pub struct Brief<'a>(pub &'a [u8]);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.split_at_checked(MAX_BRIEF_SIZE) {
            Some((start, [_, ..])) => write!(f, "{}...", Escaped(start)),
            _ => Escaped(self.0).fmt(f),
        }
    }
}

/// Prints a count and its noun: "1 record", "2 records".
pub struct Counted(pub usize, pub &'static str);

impl fmt::Display for Counted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}
