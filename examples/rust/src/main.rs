//! A small IR that simplifies each instruction as it is built, with the matcher made from rules.rw.

mod rules {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}
#[cfg(test)]
mod tests;

use rules::{Cond, Flags, Host, Op, Type, Word};

/// An index into `Function::values`.
type Value = usize;

#[derive(Clone, Copy, PartialEq)]
enum Definition {
    Parameter,
    Constant(Word),
    Binary(Op, [Value; 2]),
    Compare(Cond, [Value; 2]),
}

#[derive(Default)]
struct Function {
    values: Vec<(u32, Definition)>,
    replacement: Value,
    fired: Vec<&'static str>,
}

impl Function {
    fn push(&mut self, bits: u32, definition: Definition) -> Value {
        self.values.push((bits, definition));
        self.values.len() - 1
    }

    /// Gives the new value, or what a rule has put in its place.
    fn simplified(&mut self, bits: u32, definition: Definition) -> Value {
        let value = self.push(bits, definition);
        match rules::run_main(self, value) {
            Some(rule) => {
                self.fired.push(rule);
                self.replacement
            }
            None => value,
        }
    }

    fn text(&self, value: Value) -> String {
        let call = |op: String, [a, b]: [Value; 2]| {
            format!("{}({}, {})", op.to_lowercase(), self.text(a), self.text(b))
        };
        match self.values[value].1 {
            Definition::Parameter => format!("v{value}"),
            Definition::Constant(word) => word.to_string(),
            Definition::Binary(op, operands) => call(format!("{op:?}"), operands),
            Definition::Compare(cc, operands) => call(format!("{cc:?}"), operands),
        }
    }
}

impl Host for Function {
    type Value = Value;

    fn opcode(&self, value: Value) -> Op {
        match self.values[value].1 {
            Definition::Parameter => Op::None,
            Definition::Constant(_) => Op::Constant,
            Definition::Binary(op, _) => op,
            Definition::Compare(..) => Op::Cmp,
        }
    }

    fn operand(&self, value: Value, index: u32) -> Value {
        match self.values[value].1 {
            Definition::Binary(_, all) | Definition::Compare(_, all) => all[index as usize],
            _ => unreachable!("the matcher asks for the opcode first"),
        }
    }

    fn constant(&self, value: Value) -> Word {
        match self.values[value].1 {
            Definition::Constant(word) => word,
            _ => unreachable!("the matcher asks for the opcode first"),
        }
    }

    fn cmp_cc(&self, value: Value) -> Cond {
        match self.values[value].1 {
            Definition::Compare(cc, _) => cc,
            _ => unreachable!("the matcher asks for the opcode first"),
        }
    }

    fn bits(&self, value: Value) -> u32 {
        self.values[value].0
    }

    fn same(&self, a: Value, b: Value) -> bool {
        a == b || (self.opcode(a) == Op::Constant && self.values[a] == self.values[b])
    }

    fn fact_nonzero(&self, value: Value) -> bool {
        matches!(self.values[value].1, Definition::Constant(word) if word != 0)
    }

    fn literal(&mut self, _root: Value, ty: Type, word: Word) -> Value {
        self.push(ty.bits, Definition::Constant(word))
    }

    fn build(&mut self, _root: Value, op: Op, ty: Type, _: Flags, operands: &[Value]) -> Value {
        self.simplified(ty.bits, Definition::Binary(op, [operands[0], operands[1]]))
    }

    fn build_cmp(&mut self, _: Value, ty: Type, _: Flags, cc: Cond, a: Value, b: Value) -> Value {
        self.simplified(ty.bits, Definition::Compare(cc, [a, b]))
    }

    fn replace(&mut self, _root: Value, with: Value, _matched: &[Value]) -> bool {
        self.replacement = with;
        true
    }
}

fn main() {
    let mut f = Function::default();
    let mut value = f.push(32, Definition::Parameter);
    for (op, word) in [(Op::Add, 7), (Op::Sub, 2), (Op::Mul, 256), (Op::Div, 256)] {
        let constant = f.push(32, Definition::Constant(word));
        value = f.simplified(32, Definition::Binary(op, [value, constant]));
    }
    println!("(v0 + 7 - 2) * 256 / 256 = {}", f.text(value));
    println!("by {}", f.fired.join(", "));
}
