//! The same run of property loads or method calls, written in each way that a VM could.

use std::fmt::Write;

use stackmap_llvm::{Holds, Target};

/// How many objects the sites share out among themselves.
pub const OBJECTS: usize = 64;
/// Functions of a usual size keep compile time linear.
const SITES_PER_FUNCTION: usize = 128;
/// Without it, LLVM moves the additions to the end of code that has branches, and spills every term.
const IN_PLACE: &str = r#"call i64 asm sideeffect "", "=r,0""#;
pub const FIRST_SHAPE: u32 = 1000;
pub const NOT_FOUND: i64 = -1;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// A leaf call to a hash table.
    Hash,
    /// Each site compares with, and uses, entries in memory of its own.
    DataDriven,
    Patchpoint,
    /// One with room for a single load, whatever it meets.
    SmallPatchpoint,
    /// One that may give [`NOT_FOUND`], upon which the code calls something that may collect.
    PatchpointWithSlowPath,
    Statepoint,
    /// One that is compiled with `Options::roots_in_registers`.
    StatepointWithRegisters,
    /// Shapes and offsets are compiled in.
    Limit,
    /// An inline lookup in one direct-mapped table, by shape and name.
    DirectMapped,
    /// The same with a table for each name, so that only the shape is compared.
    DirectMappedByName,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hash => "hash-lookup call",
            Self::DataDriven => "data-driven cache",
            Self::Patchpoint => "patchpoint",
            Self::SmallPatchpoint => "small patchpoint",
            Self::PatchpointWithSlowPath => "patchpoint with a slow path",
            Self::Statepoint => "statepoint",
            Self::StatepointWithRegisters => "statepoint, roots in registers",
            Self::Limit => "compiled in",
            Self::DirectMapped => "direct-mapped cache",
            Self::DirectMappedByName => "one for each name",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub sites: usize,
    pub shapes: usize,
    pub is_call: bool,
    /// How many references are live across each site.
    pub live: usize,
}

/// Where an object of the shape with this index keeps the property.
pub fn offset_in(shape: usize) -> usize {
    8 + 8 * (shape % 7)
}

const DECLARATIONS: &str = r#"
declare i64 @lookup(REF, i32) "gc-leaf-function"
declare i64 @refill(REF, ptr, i64, i1) cold "gc-leaf-function"
declare i64 @miss(REF) "stackmap-miss"
declare i64 @look_up_and_collect(REF) cold "stackmap-runtime"
declare i64 @remap(REF, ptr, i64, i64) cold "gc-leaf-function"
@table = internal global [1024 x [2 x i64]] zeroinitializer
"#;

/// Shape `s` has the method `@method{s}`, which gives the property.
pub fn methods(shapes: usize) -> String {
    let method = |shape| {
        let offset = offset_in(shape);
        format!(
            "define i64 @method{shape}(REF %o) {{
  %field = getelementptr i8, REF %o, i64 {offset}
  %x = load i64, REF %field
  ret i64 %x
}}\n"
        )
    };
    (0..shapes).map(method).collect()
}

/// `run(objects, turns)` sums what every site gives, `turns` times. Each turn moves every site
/// on to the next object, so nothing can be hoisted, and each site meets the shapes in turn.
/// `one_site` defines `%x{site}` from `%o{site}`.
pub fn run(count: usize, one_site: impl Fn(usize) -> String) -> String {
    let mut ir = String::new();
    let mut calls = String::new();
    let parts = count.div_ceil(SITES_PER_FUNCTION);
    for part in 0..parts {
        let sites = part * SITES_PER_FUNCTION..count.min((part + 1) * SITES_PER_FUNCTION);
        let mut body = String::new();
        for site in sites.clone() {
            let (index, next) = (site % OBJECTS, site + 1);
            writeln!(
                body,
                "%slot{site} = getelementptr REF, ptr %objects, i64 {index}
%o{site} = load volatile REF, ptr %slot{site}
{}
%added{site} = add i64 %sum{site}, %x{site}
%sum{next} = {IN_PLACE}(i64 %added{site})
br label %next{site}\nnext{site}:",
                one_site(site)
            )
            .unwrap();
        }
        let inlining = if parts == 1 { "alwaysinline" } else { "noinline" };
        let (start, end, next) = (sites.start, sites.end, part + 1);
        writeln!(
                ir,
                r#"define internal i64 @part{part}(ptr %objects, i64 %sum{start}) {inlining} gc "statepoint-example" {{
{body} ret i64 %sum{end}
}}"#
            )
            .unwrap();
        writeln!(calls, "%s{next} = call i64 @part{part}(ptr %window, i64 %s{part})").unwrap();
    }
    ir + &format!(
        r#"define i64 @run(ptr %objects, i64 %turns) gc "statepoint-example" {{
entry:
  br label %turn
turn:
  %i = phi i64 [ 0, %entry ], [ %j, %turn ]
  %s0 = phi i64 [ 0, %entry ], [ %s{parts}, %turn ]
  %shift = and i64 %i, 15
  %window = getelementptr REF, ptr %objects, i64 %shift
  {calls}
  %j = add i64 %i, 1
  %goes_on = icmp ne i64 %j, %turns
  br i1 %goes_on, label %turn, label %done, !llvm.loop !1
done:
  ret i64 %s{parts}
}}
; Unrolled, one site would become several that each meet one shape.
!1 = distinct !{{!1, !{{!"llvm.loop.unroll.disable"}}}}"#
    )
}

impl Workload {
    pub fn ir(self, way: Way) -> String {
        let entries = self.shapes;
        let record = |site| {
            format!("@cache{site} = internal global [{entries} x {{ i32, i64 }}] zeroinitializer\n")
        };
        let records = String::from_iter((0..self.sites).map(record));
        let site = |site| self.site(way, site) + &self.last_use(site);
        DECLARATIONS.to_owned() + &records + &run(self.sites, site)
    }

    /// Keeps an earlier site's object alive until after this one.
    fn last_use(self, site: usize) -> String {
        match self.live > 0 && site % SITES_PER_FUNCTION >= self.live {
            true => format!("\nload volatile i32, REF %o{}", site - self.live),
            false => String::new(),
        }
    }

    fn site(self, way: Way, site: usize) -> String {
        let cases = self.shapes.min(4) as u8;
        let holds = match (self.is_call, self.shapes) {
            _ if way == Way::SmallPatchpoint => Holds::loads(1),
            (false, 5..) => Holds::loads(3),
            (false, _) => Holds::loads(cases),
            (true, _) => Holds::method_calls(cases),
        };
        let bytes = holds.size(Target::HOST);
        let patchpoint = format!(
            "call anyregcc i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 {bytes}, ptr null, i32 1, REF %o{site})"
        );
        match way {
            Way::Hash => format!("%x{site} = call i64 @lookup(REF %o{site}, i32 3)"),
            Way::Patchpoint | Way::SmallPatchpoint => format!("%x{site} = {patchpoint}"),
            Way::PatchpointWithSlowPath => format!(
                "br label %try{site}
try{site}:
%v{site} = {patchpoint}
%found{site} = icmp ne i64 %v{site}, {NOT_FOUND}
br i1 %found{site}, label %join{site}, label %slow{site}, !prof !0
slow{site}:
%m{site} = call i64 @look_up_and_collect(REF %o{site})
br label %join{site}
join{site}:
%x{site} = phi i64 [ %v{site}, %try{site} ], [ %m{site}, %slow{site} ]"
            ),
            Way::Statepoint | Way::StatepointWithRegisters => format!(
                r#"%x{site} = call i64 @miss(REF %o{site}) "statepoint-id"="1" "statepoint-num-patch-bytes"="{bytes}""#
            ),
            Way::DataDriven | Way::Limit => self.chain(way, site),
            Way::DirectMapped | Way::DirectMappedByName => direct_mapped(way, site),
        }
    }

    fn chain(self, way: Way, site: usize) -> String {
        let mut ir = format!("%shape{site} = load i32, REF %o{site}\n");
        let mut incoming = String::new();
        for case in 0..self.shapes {
            let name = format!("{site}_{case}");
            let entry = |field| {
                format!("getelementptr ({{ i32, i64 }}, ptr @cache{site}, i64 {case}, i32 {field})")
            };
            let (shape, payload) = match way {
                Way::Limit => (
                    format!("add i32 {FIRST_SHAPE}, {case}"),
                    format!("add i64 0, {}", offset_in(case)),
                ),
                _ => (format!("load i32, ptr {}", entry(0)), format!("load i64, ptr {}", entry(1))),
            };
            let action = if self.is_call {
                format!(
                    "%f{name} = inttoptr i64 %p{name} to ptr\n%v{name} = call i64 %f{name}(REF %o{site})"
                )
            } else {
                format!(
                    "%f{name} = getelementptr i8, REF %o{site}, i64 %p{name}\n%v{name} = load i64, REF %f{name}"
                )
            };
            let likely = if case + 1 == self.shapes { ", !prof !0" } else { "" };
            write!(
                ir,
                "%k{name} = {shape}
%is{name} = icmp eq i32 %shape{site}, %k{name}
br i1 %is{name}, label %hit{name}, label %not{name}{likely}
hit{name}:
%p{name} = {payload}
{action}
br label %join{site}
not{name}:\n"
            )
            .unwrap();
            write!(incoming, "[ %v{name}, %hit{name} ], ").unwrap();
        }
        let (entries, is_call, last) = (self.shapes, self.is_call, self.shapes - 1);
        ir + &format!(
            "%m{site} = call i64 @refill(REF %o{site}, ptr @cache{site}, i64 {entries}, i1 zeroext {is_call})
br label %join{site}
join{site}:
%x{site} = phi i64 {incoming}[ %m{site}, %not{site}_{last} ]"
        )
    }
}

/// An entry is a key and an offset. The name is 3.
fn direct_mapped(way: Way, site: usize) -> String {
    let (name, mask) = if way == Way::DirectMapped { (3_u64, 1023) } else { (0, 255) };
    let high_name = name << 32;
    format!(
        "%shape{site} = load i32, REF %o{site}
%wide{site} = zext i32 %shape{site} to i64
%key{site} = or i64 %wide{site}, {high_name}
%hash{site} = xor i64 %wide{site}, {name}
%index{site} = and i64 %hash{site}, {mask}
%entry{site} = getelementptr [2 x i64], ptr @table, i64 %index{site}
%found{site} = load i64, ptr %entry{site}
%is{site} = icmp eq i64 %found{site}, %key{site}
br i1 %is{site}, label %hit{site}, label %not{site}, !prof !0
hit{site}:
%at{site} = getelementptr i64, ptr %entry{site}, i64 1
%offset{site} = load i64, ptr %at{site}
%field{site} = getelementptr i8, REF %o{site}, i64 %offset{site}
%v{site} = load i64, REF %field{site}
br label %join{site}
not{site}:
%m{site} = call i64 @remap(REF %o{site}, ptr @table, i64 {name}, i64 {mask})
br label %join{site}
join{site}:
%x{site} = phi i64 [ %v{site}, %hit{site} ], [ %m{site}, %not{site} ]"
    )
}
