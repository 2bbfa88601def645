//! Ways in which a front end may hold an object across a collection.
//!
//! A carry packs two objects, picks one by a word's low bit, collects, and then reads the value of
//! the picked object's link. Each step is chosen by itself, so their combinations are tested too.

use fastrand::Rng;

use super::heap::BOXED_NUMBER;
use super::printer::Printer;

pub const DECLARATIONS: &str = r#"
declare REF @scratch() "stackmap-runtime"
declare void @native_collect()
declare signext i8 @minus_one() "stackmap-miss"
declare void @throw() "gc-leaf-function"
declare i32 @_setjmp(ptr) returns_twice "gc-leaf-function"
declare void @_longjmp(ptr, i32) noreturn "gc-leaf-function"
@closure = global { ptr, ptr } { ptr @give_one, ptr @give_zero }
define i64 @give_one() noinline MANAGED { ret i64 1 }
define i64 @give_zero() noinline MANAGED { call void @collect() ret i64 0 }
define void @collect_and_throw() noinline MANAGED { call void @collect() call void @throw() ret void }
define void @collect_and_jump(ptr %to) noinline MANAGED {
  call void @collect()
  call void @_longjmp(ptr %to, i32 1)
  unreachable
}
"#;

const SITE_CONVENTIONS: [&str; 5] =
    ["ccc", "fastcc", "coldcc", "preserve_mostcc", "preserve_allcc"];
const CALL_CONVENTIONS: [&str; 2] = ["swiftcc", "win64cc"];
const LINK: i64 = 8;
const FAR_OFFSET: i64 = 4096;
/// Enough references across enough calls that the compiler keeps them in the frame.
const CROWD: usize = 36;
const CROWD_CALLS: usize = 14;

/// The form in which an object is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Reference,
    Interior,
    /// Cast to a plain pointer.
    Raw,
    /// A reference, whose fields are read through its address before and after.
    Address,
    Pair,
    Nested,
    /// With this many lanes, all but one of them undefined.
    Vector(u32),
    /// A vector that is made from addresses.
    Boxed,
    /// What a `cmpxchg` gives.
    Exchanged,
    /// Its fields are copied to a local, and back to the heap afterwards.
    Copied,
}

/// How one of the two is picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pick {
    Select,
    Branch,
    /// The two swap places on each turn of a loop that collects.
    Loop,
}

/// How the collection is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Runtime,
    Transition,
    /// Through a code pointer that is taken out of a pair.
    Closure,
    /// A collecting site with this convention, whose result is sign-extended.
    Site(&'static str),
    /// A function with this convention and attribute, which is given the object and returns it.
    Through(&'static str, &'static str),
    Throw,
    Jump,
    Crowd,
}

#[derive(Clone, Copy, Debug)]
pub struct Carry {
    pub form: Form,
    pub pick: Pick,
    pub route: Route,
}

impl Form {
    fn ty(self) -> String {
        match self {
            Self::Reference | Self::Interior | Self::Address | Self::Copied => "REF".into(),
            Self::Raw => "ptr".into(),
            Self::Pair => "{ i64, REF }".into(),
            Self::Nested => "{ double, [2 x { REF, i8 }] }".into(),
            Self::Vector(lanes) => format!("<{lanes} x REF>"),
            Self::Boxed => "<2 x REF>".into(),
            Self::Exchanged => "{ REF, i1 }".into(),
        }
    }

    /// A statepoint returns at most two registers, and a callee cannot update a plain pointer.
    fn can_be_returned(self) -> bool {
        !matches!(self, Self::Raw | Self::Nested | Self::Vector(3..))
    }
}

impl Carry {
    pub fn generate(rng: &mut Rng) -> Self {
        use Form::*;
        let vector = Vector(rng.choice([1, 2, 2, 3, 4, 8, 40]).unwrap());
        let forms =
            [Reference, Interior, Raw, Address, Pair, Nested, vector, Boxed, Exchanged, Copied];
        let form = rng.choice(forms).unwrap();
        let pick = rng.choice([Pick::Select, Pick::Branch, Pick::Loop]).unwrap();
        let conventions = [&SITE_CONVENTIONS[..], &CALL_CONVENTIONS].concat();
        let inlining = rng.choice(["noinline", "noinline", "alwaysinline"]).unwrap();
        let route = match rng.u8(..24) {
            0..2 => Route::Transition,
            2..5 => Route::Closure,
            5..9 => Route::Site(rng.choice(SITE_CONVENTIONS).unwrap()),
            9..16 if form.can_be_returned() => {
                Route::Through(rng.choice(conventions).unwrap(), inlining)
            }
            16..19 => Route::Throw,
            19..21 => Route::Jump,
            21 => Route::Crowd,
            _ => Route::Runtime,
        };
        Self { form, pick, route }
    }

    /// Whether the quick tier compiles it without LLVM.
    pub fn suits_quick_tier(self) -> bool {
        let has_usual_route = match self.route {
            Route::Transition => false,
            Route::Through(convention, _) => {
                matches!(convention, "ccc" | "fastcc") && self.form != Form::Interior
            }
            _ => true,
        };
        has_usual_route && !matches!(self.form, Form::Vector(_) | Form::Boxed | Form::Copied)
    }
}

/// What comes out of a collection.
struct Survivor {
    held: String,
    /// A word that is zero unless the route itself went wrong.
    error: String,
}

impl Printer<'_> {
    /// Gives the value of the link of `first`, or of `second` if `word` is odd.
    pub fn carry(&mut self, carry: Carry, first: &str, second: &str, word: &str) -> String {
        let ty = carry.form.ty();
        let first = self.pack(carry.form, first);
        let second = self.pack(carry.form, second);
        let mut held = self.pick(carry.pick, &ty, [&first, &second], word);
        let local = (carry.form == Form::Copied).then(|| self.copy_to_local(&held));
        if carry.form == Form::Address {
            self.link_by_address(&held);
        }
        let survivor = self.reach_collection(carry.route, &ty, held);
        held = survivor.held;
        let link = match local {
            Some(local) => self.link_of_copy(&local),
            None => self.link(carry.form, &held),
        };
        let value = self.value(format!("load i64, REF {link}"));
        self.value(format!("add i64 {value}, {}", survivor.error))
    }

    fn field(&mut self, object: &str, offset: i64) -> String {
        self.value(format!("getelementptr i8, REF {object}, i64 {offset}"))
    }

    fn pack(&mut self, form: Form, object: &str) -> String {
        let ty = form.ty();
        match form {
            Form::Reference | Form::Address | Form::Copied => object.into(),
            Form::Interior => self.field(object, FAR_OFFSET),
            Form::Raw => self.value(format!("addrspacecast REF {object} to ptr")),
            Form::Pair => {
                self.value(format!("insertvalue {ty} {{ i64 5, REF poison }}, REF {object}, 1"))
            }
            Form::Nested => self.value(format!("insertvalue {ty} undef, REF {object}, 1, 1, 0")),
            Form::Vector(lanes) => {
                self.value(format!("insertelement {ty} poison, REF {object}, i32 {}", lanes - 1))
            }
            Form::Boxed => {
                let address = self.value(format!("ptrtoint REF {object} to i64"));
                let words = self.value(format!(
                    "insertelement <2 x i64> zeroinitializer, i64 {address}, i32 1"
                ));
                self.value(format!("inttoptr <2 x i64> {words} to {ty}"))
            }
            Form::Exchanged => {
                let cell = self.value("call REF @scratch()".into());
                let link = self.field(&cell, LINK);
                self.value(format!("atomicrmw xchg REF {link}, REF {object} seq_cst"));
                self.value(format!("cmpxchg REF {link}, REF {object}, REF {cell} seq_cst seq_cst"))
            }
        }
    }

    fn link(&mut self, form: Form, held: &str) -> String {
        let ty = form.ty();
        let object = match form {
            Form::Address => return self.link_by_address(held),
            Form::Raw => {
                let field = self.value(format!("getelementptr i8, ptr {held}, i64 {LINK}"));
                return self.value(format!("load REF, ptr {field}"));
            }
            Form::Reference | Form::Copied => held.into(),
            Form::Interior => self.field(held, -FAR_OFFSET),
            Form::Pair => self.value(format!("extractvalue {ty} {held}, 1")),
            Form::Nested => self.value(format!("extractvalue {ty} {held}, 1, 1, 0")),
            Form::Vector(lanes) => {
                self.value(format!("extractelement {ty} {held}, i32 {}", lanes - 1))
            }
            Form::Boxed => self.value(format!("extractelement {ty} {held}, i32 1")),
            Form::Exchanged => self.value(format!("extractvalue {ty} {held}, 0")),
        };
        let field = self.field(&object, LINK);
        self.value(format!("load atomic REF, REF {field} unordered, align 8"))
    }

    fn link_by_address(&mut self, object: &str) -> String {
        let address = self.value(format!("ptrtoint REF {object} to i64"));
        let field = self.value(format!("add i64 {address}, {LINK}"));
        let pointer = self.value(format!("inttoptr i64 {field} to ptr"));
        self.value(format!("load volatile REF, ptr {pointer}"))
    }

    fn copy_to_local(&mut self, object: &str) -> String {
        let local = self.alloca("{ i8, REF }");
        self.line(format!(
            "call void @llvm.memcpy.p0.p1.i64(ptr {local}, REF {object}, i64 16, i1 false)"
        ));
        // Reading one field makes SROA split the local.
        let value = self.value(format!("load i8, ptr {local}"));
        self.line(format!("store volatile i8 {value}, REF {object}"));
        local
    }

    fn link_of_copy(&mut self, local: &str) -> String {
        let copy = self.value("call REF @scratch()".into());
        self.line(format!(
            "call void @llvm.memcpy.p1.p0.i64(REF {copy}, ptr {local}, i64 16, i1 false)"
        ));
        let field = self.field(&copy, LINK);
        self.value(format!("load volatile REF, REF {field}"))
    }

    fn pick(&mut self, pick: Pick, ty: &str, [first, second]: [&str; 2], word: &str) -> String {
        let is_odd = self.value(format!("trunc i64 {word} to i1"));
        let at = self.name();
        match pick {
            Pick::Select => self.value(format!("select i1 {is_odd}, {ty} {second}, {ty} {first}")),
            Pick::Branch => {
                self.line(format!(
                    "br i1 {is_odd}, label %{at}.odd, label %{at}.even
                     {at}.odd: call void @collect() br label %{at}.join
                     {at}.even: br label %{at}.join
                     {at}.join:"
                ));
                self.value(format!("phi {ty} [{second}, %{at}.odd], [{first}, %{at}.even]"))
            }
            Pick::Loop => {
                self.line(format!(
                    "%{at}.turns = and i64 {word}, 3 br label %{at}.before
                     {at}.before: br label %{at}.loop
                     {at}.loop:
                     %{at}.turn = phi i64 [0, %{at}.before], [%{at}.next, %{at}.loop]
                     %{at} = phi {ty} [{first}, %{at}.before], [%{at}.other, %{at}.loop]
                     %{at}.other = phi {ty} [{second}, %{at}.before], [%{at}, %{at}.loop]
                     call void @collect()
                     %{at}.next = add i64 %{at}.turn, 1
                     %{at}.is_last = icmp eq i64 %{at}.turn, %{at}.turns
                     br i1 %{at}.is_last, label %{at}.after, label %{at}.loop
                     {at}.after:"
                ));
                format!("%{at}")
            }
        }
    }

    fn reach_collection(&mut self, route: Route, ty: &str, mut held: String) -> Survivor {
        let mut error = "0".to_owned();
        match route {
            Route::Runtime => self.line("call void @collect()".into()),
            Route::Transition => {
                self.line(r#"call void @native_collect() [ "gc-transition"(i32 1) ]"#.into());
            }
            Route::Closure => {
                let closure = self.value("load volatile { ptr, ptr }, ptr @closure".into());
                let code = self.value(format!("extractvalue {{ ptr, ptr }} {closure}, 1"));
                error = self.value(format!("call i64 {code}()"));
            }
            Route::Site(convention) => {
                let byte = self
                    .value(format!("call {convention} signext i8 @minus_one() ID(4) BYTES(32)"));
                let extended = self.value(format!("sext i8 {byte} to i32"));
                let zero = self.value(format!("add i32 {extended}, 1"));
                error = self.value(format!("zext i32 {zero} to i64"));
            }
            Route::Through(convention, attribute) => {
                let name = self.helper(&format!(
                    "{convention} {ty} @NAME({ty} %held) {attribute} MANAGED {{
                       call void @collect()
                       ret {ty} %held
                     }}"
                ));
                held = self.value(format!("call {convention} {ty} {name}({ty} {held})"));
                self.line("call void @collect()".into());
            }
            Route::Throw => error = self.catch(),
            Route::Jump => self.jump(),
            Route::Crowd => error = self.crowd(),
        }
        Survivor { held, error }
    }

    /// A boxed constant lives into the landing pad too.
    fn catch(&mut self) -> String {
        let at = self.name();
        self.line(format!(
            "%{at}.boxed = inttoptr i64 {BOXED_NUMBER} to REF
             invoke void @collect_and_throw() to label %{at}.returned unwind label %{at}.caught
             {at}.returned: br label %{at}.join
             {at}.caught: landingpad {{ ptr, i32 }} cleanup
             %{at}.cell = call REF @scratch()
             store volatile REF %{at}.boxed, REF %{at}.cell
             %{at}.bits = load volatile i64, REF %{at}.cell
             %{at}.error = sub i64 %{at}.bits, {BOXED_NUMBER}
             br label %{at}.join
             {at}.join:"
        ));
        self.value(format!("phi i64 [1, %{at}.returned], [%{at}.error, %{at}.caught]"))
    }

    fn jump(&mut self) {
        let buffer = self.alloca("[64 x i64]");
        let at = self.name();
        self.line(format!(
            "%{at}.status = call i32 @_setjmp(ptr {buffer})
             %{at}.is_first = icmp eq i32 %{at}.status, 0
             br i1 %{at}.is_first, label %{at}.try, label %{at}.back
             {at}.try: call void @collect_and_jump(ptr {buffer}) unreachable
             {at}.back:"
        ));
    }

    /// Every other member is a derived pointer. All lead to the one object, whose value is zero.
    fn crowd(&mut self) -> String {
        let object = self.value("call REF @scratch()".into());
        let link = self.field(&object, LINK);
        let mut members = Vec::new();
        for index in 0..CROWD as i64 {
            let member = self.value(format!("load volatile REF, REF {link}"));
            let offset = index % 2 * FAR_OFFSET;
            members.push((self.field(&member, offset), offset));
        }
        for _ in 0..CROWD_CALLS {
            self.line("call void @collect()".into());
        }
        let mut error = "0".to_owned();
        for (member, offset) in members {
            let object = self.field(&member, -offset);
            let value = self.value(format!("load volatile i64, REF {object}"));
            error = self.value(format!("or i64 {error}, {value}"));
        }
        error
    }
}
