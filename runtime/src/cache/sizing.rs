//! Sizes a site from sample cases.

use stackmap_parser::LocationKind;
use stackmap_parser::sites::ValueType;
use stackmap_patcher::{Operand, Operands, room};

use super::{Case, Signature};
use crate::arch;
use crate::error::{Error, Result, bail};
use crate::value::{byte_size, is_vector};

fn operand(ty: ValueType, register: Option<u16>) -> Option<Operand> {
    let register = register.filter(|_| !is_vector(ty))?;
    Some(Operand { register, bytes: byte_size(ty) as u8, is_bit: ty == ValueType::I1 })
}

/// Sizing comes before there is a runtime, so it assumes an address that takes the most bytes.
const COSTLIEST_ADDRESS: usize = 0x7654_3210_fedc;

/// A patchpoint with no register to spare, and its result apart from its arguments.
fn crowded(signature: Signature<'_>, [for_arguments, for_result]: [u16; 2]) -> Operands {
    let place = |ty: ValueType, general: u16| {
        let is_float = matches!(ty, ValueType::F32 | ValueType::F64);
        operand(ty, Some(if is_float { arch::FIRST_VECTOR + 15 } else { general }))
    };
    Operands {
        arguments: signature.arguments.iter().map(|&ty| place(ty, for_arguments)).collect(),
        result: signature.result.and_then(|ty| place(ty, for_result)),
        has_result: signature.result.is_some(),
        ..Operands::default()
    }
}

fn c_call(parameters: &[ValueType], result: Option<ValueType>) -> Operands {
    let register = |location: stackmap_parser::Location| match location.kind {
        LocationKind::Register { register, .. } => Some(register),
        _ => None,
    };
    let located = arch::argument_locations(parameters.iter().copied()).zip(parameters);
    Operands {
        arguments: located.map(|(location, &ty)| operand(ty, register(location))).collect(),
        result: result.and_then(|ty| operand(ty, arch::result_location(ty).and_then(register))),
        has_result: result.is_some(),
        may_call: true,
        is_c_call: true,
        has_free_vector: true,
        ..Operands::default()
    }
}

impl Case {
    /// The bytes in which a site of this signature holds these cases inline, on this machine,
    /// whichever registers it gets. Give that to the compiler's `Holds::bytes`. Other cases fit
    /// too, if they differ only in constants that are no wider than these. There is no room for
    /// [counting hits](crate::Site::count_hits).
    ///
    /// # Errors
    /// If there are no cases, or such a site could not run one.
    pub fn bytes_for(
        cases: &[Self],
        parameters: &[ValueType],
        result: Option<ValueType>,
    ) -> Result<u32> {
        if let Some(defect) = cases.iter().find_map(|case| case.defect) {
            bail!(BadCase, "{defect}");
        }
        if cases.is_empty() {
            bail!(BadCase, "a site cannot be sized from no cases");
        }
        let signature = Signature { arguments: parameters, result, may_collect: true };
        let mut cases = cases.to_vec();
        for case in &mut cases {
            case.prepare_steps(signature, None, COSTLIEST_ADDRESS)?;
        }
        let codes = Vec::from_iter(cases.iter().map(|case| &*case.code));
        let mut sites = vec![c_call(parameters, result)];
        if !codes.iter().any(|code| code.calls()) {
            let [one, other] = arch::COSTLIEST_REGISTERS;
            sites.extend([[one, other], [other, one]].map(|pair| crowded(signature, pair)));
        }
        let mut most = 0;
        for operands in &sites {
            codes.iter().try_for_each(|code| code.check(operands)).map_err(Error::from_patcher)?;
            // A real site may be left with costlier registers for its temporaries.
            let costly = codes.iter().filter(|code| room::needs_registers(code, operands));
            let ops: usize = costly.flat_map(|code| &code.steps).map(|steps| steps.ops.len()).sum();
            most = most.max(room::on_host(&codes, operands) + arch::MOST_EXTRA_BYTES_AN_OP * ops);
        }
        Ok(most as u32)
    }
}
