//! Identifiers, as small numbers.

use std::cell::RefCell;
use std::fmt;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub u32);

#[derive(Default)]
struct Table {
    by_text: FxHashMap<&'static str, Name>,
    texts: Vec<&'static str>,
}

thread_local!(static TABLE: RefCell<Table> = RefCell::default());

impl Name {
    pub fn new(text: &str) -> Self {
        TABLE.with_borrow_mut(|table| {
            table.by_text.get(text).copied().unwrap_or_else(|| {
                let (name, text) = (Self(table.texts.len() as u32), &*text.to_owned().leak());
                table.texts.push(text);
                table.by_text.insert(text, name);
                name
            })
        })
    }

    pub fn text(self) -> &'static str {
        TABLE.with_borrow(|table| table.texts[self.0 as usize])
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
