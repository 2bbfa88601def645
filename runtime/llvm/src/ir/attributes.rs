//! The attributes of a call or function, or of its result or one of its parameters.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMAttributeRef;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex};
use smallvec::{SmallVec, smallvec};

use super::{Type, Value, borrow_bytes};

/// Names an attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    /// One that LLVM defines, such as `noinline`.
    Known(&'static str),
    /// One that IR writes in quotes.
    Text(&'static str),
}

impl Key {
    pub(crate) fn name(self) -> &'static str {
        let (Self::Known(name) | Self::Text(name)) = self;
        name
    }
}

/// Keys, each with LLVM's number for it or zero.
pub(crate) struct Keys(Vec<(Key, u32)>);

impl Keys {
    pub(crate) fn new(keys: impl IntoIterator<Item = Key>) -> Self {
        let kind = |key| if let Key::Known(name) = key { kind_named(name) } else { 0 };
        Self(keys.into_iter().map(|key| (key, kind(key))).collect())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Attributes<'m> {
    /// A function if `of_function`, and otherwise a call or invoke.
    owner: Value<'m>,
    of_function: bool,
    index: u32,
}

fn kind_named(name: &str) -> u32 {
    // SAFETY: the pointer and length are those of `name`.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
    kind
}

/// # Safety
/// It is a string attribute, and its context lives for `'m`.
unsafe fn text_of<'m>(attribute: LLVMAttributeRef) -> &'m str {
    let mut length = 0;
    // SAFETY: the caller's promise. The text lives as long as the context.
    let bytes = unsafe {
        let start = LLVMGetStringAttributeValue(attribute, &mut length);
        borrow_bytes(start, length as usize)
    };
    str::from_utf8(bytes).unwrap_or("\u{fffd}")
}

impl<'m> Attributes<'m> {
    pub(super) fn new(owner: Value<'m>, of_function: bool) -> Self {
        Self { owner, of_function, index: LLVMAttributeFunctionIndex }
    }

    pub(crate) fn of_result(self) -> Self {
        Self { index: LLVMAttributeReturnIndex, ..self }
    }

    pub(crate) fn of_parameter(self, index: usize) -> Self {
        Self { index: index as u32 + 1, ..self }
    }

    fn find(self, key: Key) -> Option<LLVMAttributeRef> {
        let owner = self.owner.0;
        let index = self.index;
        // SAFETY: the owner is live, and `of_function` picks the accessor for its kind.
        let found = unsafe {
            match (key, self.of_function) {
                (Key::Known(name), true) => {
                    LLVMGetEnumAttributeAtIndex(owner, index, kind_named(name))
                }
                (Key::Known(name), false) => {
                    LLVMGetCallSiteEnumAttribute(owner, index, kind_named(name))
                }
                (Key::Text(name), of_function) => {
                    let get = if of_function {
                        LLVMGetStringAttributeAtIndex
                    } else {
                        LLVMGetCallSiteStringAttribute
                    };
                    get(owner, index, name.as_ptr().cast(), name.len() as u32)
                }
            }
        };
        (!found.is_null()).then_some(found)
    }

    fn count(self) -> usize {
        let count = if self.of_function {
            LLVMGetAttributeCountAtIndex
        } else {
            LLVMGetCallSiteAttributeCount
        };
        // SAFETY: the owner is live, and the accessor suits it.
        unsafe { count(self.owner.0, self.index) as usize }
    }

    fn all(self) -> SmallVec<[LLVMAttributeRef; 8]> {
        let read =
            if self.of_function { LLVMGetAttributesAtIndex } else { LLVMGetCallSiteAttributes };
        let mut all: SmallVec<_> = smallvec![std::ptr::null_mut(); self.count()];
        if !all.is_empty() {
            // SAFETY: the accessor suits the owner, and the buffer has room for the count LLVM gave.
            unsafe { read(self.owner.0, self.index, all.as_mut_ptr()) };
        }
        all
    }

    fn insert(self, attribute: LLVMAttributeRef) {
        let add = if self.of_function { LLVMAddAttributeAtIndex } else { LLVMAddCallSiteAttribute };
        // SAFETY: the accessor suits the owner, and attributes live as long as their context.
        unsafe { add(self.owner.0, self.index, attribute) }
    }

    /// Those of `keys` that it has, each with its value if it is a quoted one. With several keys,
    /// this is quicker than asking for each.
    pub(crate) fn among(self, keys: &Keys) -> impl Iterator<Item = (Key, Option<&'m str>)> {
        self.all().into_iter().filter_map(|attribute| {
            let mut length = 0;
            // SAFETY: the attribute is live, and is asked only for what one of its kind has.
            unsafe {
                if LLVMIsStringAttribute(attribute) == 0 {
                    let kind = LLVMGetEnumAttributeKind(attribute);
                    return keys.0.iter().find(|key| key.1 == kind).map(|key| (key.0, None));
                }
                let start = LLVMGetStringAttributeKind(attribute, &mut length);
                let name = borrow_bytes(start, length as usize);
                let mut keys = keys.0.iter().map(|key| key.0);
                let key =
                    keys.find(|key| matches!(key, Key::Text(text) if text.as_bytes() == name))?;
                Some((key, Some(text_of(attribute))))
            }
        })
    }

    /// The number in an attribute such as `align`.
    pub(crate) fn number(self, key: Key) -> Option<u64> {
        let attribute = self.find(key)?;
        // SAFETY: the attribute is live, and its number is read only if it is of a kind with one.
        unsafe {
            (LLVMIsEnumAttribute(attribute) != 0).then(|| LLVMGetEnumAttributeValue(attribute))
        }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.count() == 0
    }

    pub(crate) fn has(self, key: Key) -> bool {
        self.find(key).is_some()
    }

    /// The value of a quoted attribute.
    pub(crate) fn text(self, key: Key) -> Option<&'m str> {
        let attribute = self.find(key).filter(|_| matches!(key, Key::Text(_)))?;
        // SAFETY: this is a string attribute of a live owner.
        Some(unsafe { text_of(attribute) })
    }

    /// The type in an attribute such as `byval`.
    pub(crate) fn ty(self, key: Key) -> Option<Type<'m>> {
        let attribute = self.find(key)?;
        // SAFETY: the attribute is live, and its type is read only if it has one.
        unsafe {
            (LLVMIsTypeAttribute(attribute) != 0)
                .then(|| Type::new(LLVMGetTypeAttributeValue(attribute)))
        }
    }

    /// Adds an attribute that has no value.
    pub(crate) fn add(self, key: Key) {
        match key {
            Key::Known(_) => self.set_number(key, 0),
            Key::Text(_) => self.set_text(key, ""),
        }
    }

    pub(crate) fn set_number(self, key: Key, value: u64) {
        let Key::Known(name) = key else { return self.set_text(key, &value.to_string()) };
        let context = self.owner.ty().context();
        // SAFETY: the context is live, and the kind exists.
        self.insert(unsafe { LLVMCreateEnumAttribute(context, kind_named(name), value) });
    }

    pub(crate) fn set_text(self, key: Key, value: &str) {
        let name = key.name();
        // SAFETY: the context is live, and LLVM copies both strings.
        self.insert(unsafe {
            LLVMCreateStringAttribute(
                self.owner.ty().context(),
                name.as_ptr().cast(),
                name.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            )
        });
    }

    pub(crate) fn remove(self, key: Key) {
        let owner = self.owner.0;
        let index = self.index;
        // SAFETY: the owner is live, and `of_function` picks the accessor for its kind.
        unsafe {
            match (key, self.of_function) {
                (Key::Known(name), true) => {
                    LLVMRemoveEnumAttributeAtIndex(owner, index, kind_named(name));
                }
                (Key::Known(name), false) => {
                    LLVMRemoveCallSiteEnumAttribute(owner, index, kind_named(name));
                }
                (Key::Text(name), of_function) => {
                    let remove = if of_function {
                        LLVMRemoveStringAttributeAtIndex
                    } else {
                        LLVMRemoveCallSiteStringAttribute
                    };
                    remove(owner, index, name.as_ptr().cast(), name.len() as u32);
                }
            }
        }
    }

    pub(crate) fn copy_from(self, source: Self, key: Key) {
        if let Some(attribute) = source.find(key) {
            self.insert(attribute);
        }
    }

    pub(crate) fn copy_all_from(self, source: Self) {
        source.all().into_iter().for_each(|attribute| self.insert(attribute));
    }
}
