//! What a call says of itself. Each question to LLVM is a search or a copy, so they are asked once.

use std::ops::{Deref, Range};
use std::sync::LazyLock;

use crate::contract::{self, Class, DEOPT, ID, LIVE_VALUES, PATCH_BYTES};
use crate::ir::{Call, Keys, Value};

static KEYS: LazyLock<Keys> = LazyLock::new(|| Keys::new([ID, PATCH_BYTES, LIVE_VALUES]));

#[derive(Clone)]
pub(crate) struct Facts<'m> {
    pub(crate) call: Call<'m>,
    pub(crate) class: Class,
    /// These two are as they were written.
    pub(crate) id_text: Option<&'m str>,
    pub(crate) patch_bytes_text: Option<&'m str>,
    /// Its `deopt` bundle is not state.
    pub(crate) has_only_live_values: bool,
    /// Which operands are in that bundle.
    bundle: Option<Range<usize>>,
    /// The tag of a bundle of any other kind.
    pub(crate) other_tag: Option<String>,
}

impl<'m> Deref for Facts<'m> {
    type Target = Call<'m>;

    fn deref(&self) -> &Call<'m> {
        &self.call
    }
}

impl<'m> Facts<'m> {
    pub(crate) fn of(call: Call<'m>) -> Self {
        let mut facts = Self {
            call,
            class: Class::of(call),
            id_text: None,
            patch_bytes_text: None,
            has_only_live_values: false,
            bundle: None,
            other_tag: None,
        };
        for (key, text) in call.attributes().among(&KEYS) {
            match key {
                ID => facts.id_text = text,
                PATCH_BYTES => facts.patch_bytes_text = text,
                _ => facts.has_only_live_values = true,
            }
        }
        call.for_each_bundle(|tag, operands| {
            if tag == DEOPT.as_bytes() {
                facts.bundle.get_or_insert(operands);
            } else {
                facts.other_tag.get_or_insert_with(|| String::from_utf8_lossy(tag).into_owned());
            }
        });
        facts
    }

    pub(crate) fn id(&self) -> Option<u64> {
        if self.class.has_header() {
            return self.operand(0).as_integer();
        }
        contract::parse_number(self.id_text?)
    }

    pub(crate) fn patch_bytes(&self) -> Option<u64> {
        contract::parse_number(self.patch_bytes_text?)
    }

    pub(crate) fn has_deopt_bundle(&self) -> bool {
        self.bundle.is_some()
    }

    /// The values in its `deopt` bundle.
    pub(crate) fn bundled(&self) -> smallvec::SmallVec<[Value<'m>; 16]> {
        let operation = self.operation();
        self.bundle.clone().unwrap_or_default().map(|index| operation.operand(index)).collect()
    }

    /// Whether the runtime may deoptimize the frame at this call.
    pub(crate) fn has_state(&self) -> bool {
        if self.has_deopt_bundle() {
            !self.has_only_live_values
        } else {
            self.class == Class::InvalidationPoint
        }
    }

    /// Whether the front end asked for a record here, and so for the collector.
    pub(crate) fn asks_for_statepoint(&self) -> bool {
        match self.class {
            Class::Ordinary => self.id_text.is_some() || self.has_deopt_bundle(),
            class => class.collects() || class == Class::InvalidationPoint,
        }
    }
}
