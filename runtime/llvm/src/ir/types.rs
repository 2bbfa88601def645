//! Types, and the constants made from them.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;

use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMTypeRef};
use inkwell::types::AnyType;

use super::Value;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Type<'m>(pub(super) LLVMTypeRef, PhantomData<&'m ()>);

/// What a type is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape<'m> {
    Void,
    Integer(u32),
    Float,
    Double,
    /// Any other floating-point format.
    OddFloat,
    /// With its address space.
    Pointer(u32),
    Vector(Type<'m>, u32),
    ScalableVector,
    Array(Type<'m>, u64),
    Struct,
    Other,
}

impl<'m> Type<'m> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(crate) fn of(ty: impl AnyType<'m>) -> Self {
        Self::new(ty.as_type_ref())
    }

    pub(super) fn context(self) -> LLVMContextRef {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeContext(self.0) }
    }

    pub(crate) fn shape(self) -> Shape<'m> {
        // SAFETY: the type is live, and each query is made only for the kind that has it.
        unsafe {
            let element = || Self::new(LLVMGetElementType(self.0));
            match LLVMGetTypeKind(self.0) {
                LLVMVoidTypeKind => Shape::Void,
                LLVMIntegerTypeKind => Shape::Integer(LLVMGetIntTypeWidth(self.0)),
                LLVMFloatTypeKind => Shape::Float,
                LLVMDoubleTypeKind => Shape::Double,
                LLVMHalfTypeKind
                | LLVMBFloatTypeKind
                | LLVMX86_FP80TypeKind
                | LLVMFP128TypeKind
                | LLVMPPC_FP128TypeKind => Shape::OddFloat,
                LLVMPointerTypeKind => Shape::Pointer(LLVMGetPointerAddressSpace(self.0)),
                LLVMVectorTypeKind => Shape::Vector(element(), LLVMGetVectorSize(self.0)),
                LLVMScalableVectorTypeKind => Shape::ScalableVector,
                LLVMArrayTypeKind => Shape::Array(element(), LLVMGetArrayLength2(self.0)),
                LLVMStructTypeKind => Shape::Struct,
                _ => Shape::Other,
            }
        }
    }

    /// A struct's fields, an array's or vector's element, or a function's result and parameters.
    pub(crate) fn parts(self) -> Vec<Self> {
        // SAFETY: the type is live, and the buffer has room for the count that LLVM gave.
        unsafe {
            let mut parts = vec![self; LLVMGetNumContainedTypes(self.0) as usize];
            LLVMGetSubtypes(self.0, parts.as_mut_ptr().cast());
            parts
        }
    }

    pub(crate) fn is_void(self) -> bool {
        self.shape() == Shape::Void
    }

    pub(crate) fn is_function(self) -> bool {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.0) == LLVMFunctionTypeKind }
    }

    pub(crate) fn is_sized(self) -> bool {
        // SAFETY: the type is live.
        self.shape() != Shape::ScalableVector && unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    /// The type of a struct's field, an array's element or a vector's lane, if it has that one.
    pub(crate) fn member(self, index: u32) -> Option<Self> {
        match self.shape() {
            Shape::Vector(element, lanes) => (index < lanes).then_some(element),
            Shape::Array(element, length) => (u64::from(index) < length).then_some(element),
            // SAFETY: this is a struct, and the field is read only if it has that many.
            Shape::Struct => unsafe {
                let exists = index < LLVMCountStructElementTypes(self.0);
                exists.then(|| Self::new(LLVMStructGetTypeAtIndex(self.0, index)))
            },
            _ => None,
        }
    }

    /// The types of all its [members](Self::member).
    pub(crate) fn members(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index| self.member(index))
    }

    /// The length of a vector.
    pub(crate) fn lanes(self) -> Option<u32> {
        match self.shape() {
            Shape::Vector(_, lanes) => Some(lanes),
            _ => None,
        }
    }

    /// A vector's element, or any other type itself.
    pub(crate) fn lane(self) -> Self {
        match self.shape() {
            Shape::Vector(element, _) => element,
            _ => self,
        }
    }

    /// The constant that names a lane.
    pub(super) fn lane_number(self, index: u32) -> Value<'m> {
        // SAFETY: the context is live, and the index fits the type.
        Value::new(unsafe { LLVMConstInt(LLVMInt32TypeInContext(self.context()), index.into(), 0) })
    }

    /// `i64`, in as many lanes as this type has.
    pub(crate) fn words(self) -> Self {
        // SAFETY: the context is live, and a vector has at least one lane.
        Self::new(unsafe {
            let word = LLVMInt64TypeInContext(self.context());
            self.lanes().map_or(word, |lanes| LLVMVectorType(word, lanes))
        })
    }

    pub(crate) fn array(self, length: u64) -> Self {
        assert!(self.is_sized());
        // SAFETY: any type that has a size can be an element.
        Self::new(unsafe { LLVMArrayType2(self.0, length) })
    }

    pub(crate) fn is_variadic(self) -> bool {
        // SAFETY: the type is live, and is asked only if it is a function type.
        unsafe {
            LLVMGetTypeKind(self.0) == LLVMFunctionTypeKind && LLVMIsFunctionVarArg(self.0) != 0
        }
    }

    /// The type of a function that returns this type.
    pub(crate) fn function(self, parameters: &[Self]) -> Self {
        let start = parameters.as_ptr().cast_mut().cast();
        let count = parameters.len() as u32;
        // SAFETY: the types are live, `Type` is a transparent pointer, and LLVM only reads the list.
        Self::new(unsafe { LLVMFunctionType(self.0, start, count, 0) })
    }

    /// The zero of an integer, pointer or aggregate type.
    pub(crate) fn zero(self) -> Value<'m> {
        assert!(!matches!(self.shape(), Shape::Void | Shape::Other));
        // SAFETY: the type is live, and the assertion leaves only types that have a zero.
        Value::new(unsafe { LLVMConstNull(self.0) })
    }

    pub(crate) fn poison(self) -> Value<'m> {
        // SAFETY: the type is live.
        Value::new(unsafe { LLVMGetPoison(self.0) })
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the type is live, and the string is read before it is freed.
        unsafe {
            let text = LLVMPrintTypeToString(self.0);
            let result = formatter.write_str(&CStr::from_ptr(text).to_string_lossy());
            LLVMDisposeMessage(text);
            result
        }
    }
}
