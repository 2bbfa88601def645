//! A function's blocks. Any may lead to any but the first, so many of its loops are irreducible.

use fastrand::Rng;

use super::{Signature, Type, Value, Writer};

const FUEL: u32 = 12;

#[derive(Default)]
struct Block {
    /// A `switch` has more than two.
    successors: Vec<usize>,
    /// A bit for each.
    dominators: u32,
    phis: Vec<Value>,
    body: String,
    /// At its end.
    pool: Vec<Value>,
    hash: String,
}

/// Each block can be reached through earlier ones, so its dominators are all earlier.
fn random_graph(rng: &mut Rng) -> Vec<Block> {
    let count = rng.choice([2, 2, 3, 3, 4, 5, 8]).unwrap();
    let mut blocks =
        Vec::from_iter((0..count).map(|_| Block { dominators: !0, ..Block::default() }));
    for index in 1..count {
        blocks[rng.usize(..index)].successors.push(index);
    }
    for block in &mut blocks {
        let wanted = rng.choice([1, 2, 2, 2, 7]).unwrap();
        while block.successors.len() < wanted {
            block.successors.push(rng.usize(1..count));
        }
        rng.shuffle(&mut block.successors);
    }
    blocks[0].dominators = 1;
    for from in (0..count).cycle().take(count * count) {
        for to in blocks[from].successors.clone() {
            blocks[to].dominators &= blocks[from].dominators | 1 << to;
        }
    }
    blocks
}

impl<'a> Writer<'a> {
    pub fn function(rng: &'a mut Rng, signature: &Signature, callees: &'a [Signature]) -> String {
        let mut palette = Vec::from_iter((0..rng.usize(1..5)).map(|_| Type::random(rng)));
        if rng.u8(..6) == 0 {
            palette.push(Type::Integer(rng.choice([65, 72, 128, 136, 200]).unwrap()));
        }
        let mut blocks = random_graph(rng);
        let hash = Value { ty: Type::WORD, name: "%a0".into() };
        let mut writer = Self {
            rng,
            callees,
            text: String::new(),
            count: 0,
            palette,
            pool: Vec::new(),
            hash,
            variables: Vec::new(),
            window: 0,
        };
        writer.take_parameters(signature);
        writer.add_allocas();
        for ty in writer.palette.clone() {
            let value = writer.convert(&writer.hash.clone(), ty);
            writer.pool.push(value);
        }
        for index in 0..blocks.len() {
            writer.block(&mut blocks, index, signature);
        }
        let mut text = format!("define {} noinline {{\n", signature.head());
        for (index, block) in blocks.iter().enumerate() {
            text += &format!("b{index}:\n{}{}", writer.phis(&blocks, index), block.body);
        }
        text + "}\n"
    }

    fn block(&mut self, blocks: &mut [Block], index: usize, signature: &Signature) {
        let mut fuel = FUEL.to_string();
        if index > 0 {
            let nearest = (blocks[index].dominators & !(1 << index)).ilog2();
            self.pool = blocks[nearest as usize].pool.clone();
            self.hash.name = format!("%hash{index}");
            fuel = format!("%fuel{index}");
            for _ in 0..self.choose([0, 1, 3, 6, 20]) {
                blocks[index].phis.push(Value { ty: self.any_type(), name: self.name() });
            }
            self.pool.extend(blocks[index].phis.iter().cloned());
        }
        for _ in 0..self.choose([0, 1, 2, 4, 10]) {
            self.operation();
        }
        // These have been live all the while.
        for _ in 0..self.choose([1, 1, 2, 10]) {
            let value = self.pick_any();
            self.observe(&value);
        }
        blocks[index].pool = self.pool.clone();
        blocks[index].hash = self.hash.name.clone();

        let weights = self.choose(["", ", !prof !{!\"branch_weights\", i32 1, i32 1000}"]);
        self.line(format!(
            "  %left{index} = sub i32 {fuel}, 1\n  %ends{index} = icmp eq i32 %left{index}, 0"
        ));
        self.line(format!(
            "  br i1 %ends{index}, label %end{index}, label %on{index}{weights}\non{index}:"
        ));
        self.terminator(&blocks[index].successors);
        self.line(format!("end{index}:"));
        self.give_result(signature);
        blocks[index].body = std::mem::take(&mut self.text);
    }

    fn terminator(&mut self, successors: &[usize]) {
        let line = match successors {
            [only] => format!("br label %b{only}"),
            [yes, no] => {
                let odds = self.choose([[1, 1], [1, 1], [1, 1000], [1000, 1]]);
                let weights = format!("!{{!\"branch_weights\", i32 {}, i32 {}}}", odds[0], odds[1]);
                format!("br {}, label %b{yes}, label %b{no}, !prof {weights}", self.condition())
            }
            [otherwise, cases @ ..] => {
                // Close cases make a table, and distant ones a search.
                let ty = Type::Integer(self.choose([13, 32, 64]));
                let [first, step] = [self.choose([0, -3, 1000]), self.choose([1, 1, 2, 300])];
                let upper = self.value(Type::WORD, format!("lshr {}, 61", self.hash));
                let number = self.convert(&upper, ty);
                let scaled = self.value(ty, format!("mul {number}, {step}"));
                let value = self.value(ty, format!("add {scaled}, {first}"));
                let case = |(number, to)| format!("{ty} {}, label %b{to} ", first + step * number);
                format!(
                    "switch {value}, label %b{otherwise} [ {}]",
                    String::from_iter((0..).zip(cases).map(case))
                )
            }
            [] => unreachable!(),
        };
        self.line(format!("  {line}"));
    }

    fn phis(&mut self, blocks: &[Block], index: usize) -> String {
        if index == 0 {
            return String::new();
        }
        let mut text = String::new();
        let mut add = |head: String, operand: &mut dyn FnMut(usize) -> String| {
            let mut operands = Vec::new();
            for (from, block) in blocks.iter().enumerate() {
                let edges = block.successors.iter().filter(|&&to| to == index).count();
                if edges > 0 {
                    operands.extend(vec![format!("[ {}, %on{from} ]", operand(from)); edges]);
                }
            }
            text += &format!("  {head} {}\n", operands.join(", "));
        };
        add(format!("%hash{index} = phi i64"), &mut |from| blocks[from].hash.clone());
        add(format!("%fuel{index} = phi i32"), &mut |from| format!("%left{from}"));
        for phi in &blocks[index].phis {
            add(format!("{} = phi {}", phi.name, phi.ty), &mut |from| {
                // Around a loop, the block's own phis often take each other's values.
                let is_cycle = blocks[from].dominators >> index & 1 == 1 && self.rng.u8(..3) > 0;
                self.pool.clone_from(if is_cycle {
                    &blocks[index].phis
                } else {
                    &blocks[from].pool
                });
                self.pick(phi.ty).name
            });
        }
        text
    }
}
