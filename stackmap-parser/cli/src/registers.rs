//! From DWARF register numbers to the names that a disassembler prints.

use crate::target::Target;

const POINTER_SIZE: u16 = 8;

/// The name of the register that holds an address.
pub fn base_name(target: Target, register: u16) -> String {
    name(target, register, POINTER_SIZE)
}

/// The name of a register's lowest `size` bytes.
pub fn name(target: Target, register: u16, size: u16) -> String {
    let index = usize::from(register);
    let name = match target {
        Target::X86_64 => x86_64(index, size),
        Target::AArch64 | Target::AArch64Be => aarch64(index, size),
        Target::PowerPc64 | Target::PowerPc64Le => powerpc64(index),
        Target::S390x => s390x(index),
        Target::RiscV64 => riscv64(index),
        Target::Unknown => None,
    };
    name.unwrap_or_else(|| format!("R#{register}"))
}

/// The name of `size` bytes that start `bit_offset` bits into a register.
pub fn part_name(target: Target, register: u16, size: u16, bit_offset: u32) -> String {
    match (target, register, size, bit_offset) {
        (_, _, _, 0) => name(target, register, size),
        (Target::X86_64, 0..=3, 1, 8) => ["ah", "dh", "ch", "bh"][usize::from(register)].to_owned(),
        _ => format!("{} >> {bit_offset}", base_name(target, register)),
    }
}

fn x86_64(index: usize, size: u16) -> Option<String> {
    const LEGACY: [&str; 8] = ["ax", "dx", "cx", "bx", "si", "di", "bp", "sp"];
    let vector = match size {
        64 => "zmm",
        32 => "ymm",
        _ => "xmm",
    };
    let numbered = |number| match size {
        1 => format!("r{number}b"),
        2 => format!("r{number}w"),
        4 => format!("r{number}d"),
        _ => format!("r{number}"),
    };
    Some(match (index, size) {
        (0..=7, 1) => format!("{}l", LEGACY[index].trim_end_matches('x')),
        (0..=7, 2) => LEGACY[index].to_owned(),
        (0..=7, 4) => format!("e{}", LEGACY[index]),
        (0..=7, _) => format!("r{}", LEGACY[index]),
        (8..=15, _) => numbered(index),
        (16, _) => "rip".to_owned(),
        (17..=32, _) => format!("{vector}{}", index - 17),
        (33..=40, _) => format!("st{}", index - 33),
        (41..=48, _) => format!("mm{}", index - 41),
        (49, _) => "rflags".to_owned(),
        (67..=82, _) => format!("{vector}{}", index - 67 + 16),
        (118..=125, _) => format!("k{}", index - 118),
        (130..=145, _) => numbered(index - 130 + 16),
        _ => return None,
    })
}

fn aarch64(index: usize, size: u16) -> Option<String> {
    let scalar = match size {
        1 => 'b',
        2 => 'h',
        4 => 's',
        8 => 'd',
        _ => 'q',
    };
    Some(match index {
        0..=30 if size <= 4 => format!("w{index}"),
        0..=30 => format!("x{index}"),
        31 => "sp".to_owned(),
        46 => "vg".to_owned(),
        48..=63 => format!("p{}", index - 48),
        64..=95 => format!("{scalar}{}", index - 64),
        96..=127 => format!("z{}", index - 96),
        _ => return None,
    })
}

fn powerpc64(index: usize) -> Option<String> {
    Some(match index {
        0..=31 => format!("r{index}"),
        32..=63 => format!("f{}", index - 32),
        65 => "lr".to_owned(),
        66 => "ctr".to_owned(),
        68..=75 => format!("cr{}", index - 68),
        76 => "xer".to_owned(),
        77..=108 => format!("v{}", index - 77),
        _ => return None,
    })
}

fn s390x(index: usize) -> Option<String> {
    // In each group of eight, the ABI numbers the even registers first.
    const ORDER: [usize; 16] = [0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15];
    Some(match index {
        0..=15 => format!("r{index}"),
        16..=31 => format!("f{}", ORDER[index - 16]),
        48..=63 => format!("a{}", index - 48),
        68..=83 => format!("v{}", ORDER[index - 68] + 16),
        _ => return None,
    })
}

fn riscv64(index: usize) -> Option<String> {
    Some(match index {
        0..=4 => ["zero", "ra", "sp", "gp", "tp"][index].to_owned(),
        5..=7 => format!("t{}", index - 5),
        28..=31 => format!("t{}", index - 28 + 3),
        32..=39 => format!("ft{}", index - 32),
        60..=63 => format!("ft{}", index - 60 + 8),
        // The saved and argument registers have the same places in both files.
        40..=59 => format!("f{}", riscv64(index - 32)?),
        8..=9 => format!("s{}", index - 8),
        10..=17 => format!("a{}", index - 10),
        18..=27 => format!("s{}", index - 18 + 2),
        96..=127 => format!("v{}", index - 96),
        _ => return None,
    })
}
