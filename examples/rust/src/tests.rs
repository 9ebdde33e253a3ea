use super::*;
use std::collections::BTreeSet;

/// `None` is a trap.
fn evaluate(f: &Function, value: Value, parameter: Word) -> Option<Word> {
    let (bits, definition) = f.values[value];
    let both = |[a, b]: [Value; 2]| evaluate(f, a, parameter).zip(evaluate(f, b, parameter));
    let word = match definition {
        Definition::Parameter => parameter,
        Definition::Constant(word) => word,
        Definition::Compare(cc, operands) => both(operands).map(|(a, b)| match cc {
            Cond::Eq => a == b,
            Cond::Ne => a != b,
            Cond::Lt => a < b,
            Cond::Ge => a >= b,
        })? as Word,
        Definition::Binary(op, operands) => {
            let (a, b) = both(operands)?;
            match op {
                Op::Add => a.wrapping_add(b),
                Op::Sub => a.wrapping_sub(b),
                Op::Mul => a.wrapping_mul(b),
                Op::Div => a.checked_div(b)?,
                Op::And => a & b,
                Op::Shl => a << (b % bits as Word),
                Op::Shr => a >> (b % bits as Word),
                _ => unreachable!(),
            }
        }
    };
    Some(word & Word::MAX >> (64 - bits))
}

/// One program for each seed, whichever way its instructions are added.
fn program(seed: u64, add: fn(&mut Function, u32, Definition) -> Value) -> (Function, Value) {
    let mut state = seed;
    let mut below = |n: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % n
    };
    let (mut f, bits) = (Function::default(), 8 << below(4));
    let mut values = vec![f.push(bits, Definition::Parameter)];
    for word in [0, 4, 128, below(256) as Word] {
        values.push(f.push(bits, Definition::Constant(word)));
    }
    let mut last = values[below(5)];
    for _ in 0..3 {
        let op = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::And, Op::Shl, Op::Shr][below(7)];
        last = add(&mut f, bits, Definition::Binary(op, [last, values[below(values.len())]]));
        values.push(last);
    }
    if below(4) == 0 {
        let cc = [Cond::Eq, Cond::Ne, Cond::Lt, Cond::Ge][below(4)];
        let test = add(&mut f, 1, Definition::Compare(cc, [last, values[0]]));
        let no = f.push(1, Definition::Constant(0));
        last = add(&mut f, 1, Definition::Compare(Cond::Eq, [test, no]));
    }
    (f, last)
}

#[test]
fn every_rule_fires_and_keeps_values_and_traps() {
    let mut fired = BTreeSet::new();
    for seed in 0..20_000 {
        let (plain, before) = program(seed, Function::push);
        let (simple, after) = program(seed, Function::simplified);
        for x in [0, 1, 200, Word::MAX, seed.wrapping_mul(0x9e3779b97f4a7c15)] {
            let (old, new) = (evaluate(&plain, before, x), evaluate(&simple, after, x));
            assert_eq!(old, new, "{} became {}", plain.text(before), simple.text(after));
        }
        fired.extend(simple.fired);
    }
    assert_eq!(fired.len(), 8, "{fired:?}");
}
