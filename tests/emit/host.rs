// The host of programs.py. It reads programs on standard input, and writes a line for each.
// `methods.rs` implements the trait with those of these methods that it has, and lists the passes.
mod matcher;
use matcher::*;

#[derive(Clone, Copy, Default, PartialEq)]
struct Value {
    node: usize,
    lanes: [u32; 16],
    count: usize,
}

impl Value {
    fn new(node: usize, lanes: &[u32]) -> Value {
        let mut value = Value { node, count: lanes.len(), ..Value::default() };
        value.lanes[..lanes.len()].copy_from_slice(lanes);
        value
    }
    fn lanes(&self) -> &[u32] { &self.lanes[..self.count] }
    fn pick(self, indices: &[u32]) -> Value {
        Value::new(self.node, &indices.iter().map(|&i| self.lanes()[i as usize]).collect::<Vec<_>>())
    }
}

#[derive(Clone, Default)]
struct Node {
    name: String, // or the text of a new instruction
    bits: u32,
    width: u32, // 0 if it is new
    words: Vec<Word>,
    flags: Vec<String>,
    operands: Vec<(String, Value)>,
}

struct Ir {
    seed: u32,
    nodes: Vec<Node>,
    offers: String,
}

struct Tokens<'a>(std::str::SplitWhitespace<'a>);

impl Tokens<'_> {
    fn word(&mut self) -> String { self.0.next().unwrap().to_string() }
    fn number(&mut self) -> u128 { self.word().parse().unwrap() }
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> { (0..self.number()).map(|_| item(self)).collect() }
    fn node(&mut self) -> Node {
        Node {
            name: self.word(),
            bits: self.number() as u32,
            width: self.number() as u32,
            words: self.list(|t| (t.number() << 64 | t.number()) as Word),
            flags: self.list(Self::word),
            operands: self.list(|t| (t.word(), Value::new(t.number() as usize, &t.list(|t| t.number() as u32)))),
        }
    }
}

fn constant_text(words: &[Word], bits: u32) -> String {
    let shown = if words.iter().all(|&word| word == words[0]) { &words[..1] } else { words };
    format!("{}@{bits}", shown.iter().map(|word| format!("{word:032x}")).collect::<Vec<_>>().join(","))
}

#[allow(dead_code, unreachable_code)]
impl Ir {
    fn chance(&self, text: &str, out_of: u32) -> bool {
        text.bytes().fold(self.seed, |state, byte| (state * 31 + byte as u32) % 65521) % out_of != 0
    }
    fn show(&self, v: Value) -> String {
        match &self.nodes[v.node] {
            node if node.width > 0 => v.lanes().iter().fold(format!("n{}.", v.node), |text, lane| format!("{text}{lane:x}")),
            node if node.words.is_empty() => node.name.clone(),
            node => constant_text(&node.words, node.bits),
        }
    }
    fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::new(self.nodes.len() - 1, &[])
    }
    fn describe(&mut self, op: &str, bits: u32, lanes: u32, mut flags: Vec<&str>, operands: &[String]) -> Value {
        flags.sort();
        let flags: String = flags.iter().map(|flag| format!("{flag};")).collect();
        let operands: String = operands.iter().map(|operand| format!("{operand};")).collect();
        self.add(Node { name: format!("{op}@{bits}x{lanes}[{flags}]({operands})"), ..Node::default() })
    }
    fn make(&mut self, op: &str, of: Type, flags: Flags, operands: &[String]) -> Value {
        let names = Flag::ALL.iter().filter(|&&flag| flags.has(flag)).map(|flag| flag.name());
        self.describe(op, of.bits, of.lanes, names.collect(), operands)
    }
    fn field(&self, v: Value, index: usize) -> usize {
        self.nodes[self.nodes[v.node].operands[index].1.node].words[0] as usize
    }

    fn opcode(&self, v: Value) -> Op {
        let name = &self.nodes[v.node].name;
        let known = Op::ALL[2..].iter().find(|op| name.strip_prefix('=') == Some(op.name()));
        known.copied().unwrap_or(if name == "constant" { Op::Constant } else { Op::None })
    }
    fn operand(&self, v: Value, index: u32) -> Value {
        let mut values = self.nodes[v.node].operands.iter().filter(|(role, _)| role != "field");
        let (role, operand) = values.nth(index as usize).unwrap();
        if role == "fixed" { *operand } else { operand.pick(v.lanes()) }
    }
    fn bits(&self, v: Value) -> u32 { self.nodes[v.node].bits }
    fn same(&self, a: Value, b: Value) -> bool { a == b }
    fn constant(&self, v: Value) -> Word { self.lane(v, 0) }
    fn lane_count(&self, v: Value) -> u32 { v.count as u32 }
    fn lane(&self, v: Value, index: u32) -> Word { self.nodes[v.node].words[v.lanes()[index as usize] as usize] }
    fn flag(&self, v: Value, flag: Flag) -> bool { self.nodes[v.node].flags.iter().any(|name| name == flag.name()) }
    fn used_once(&self, v: Value) -> bool { self.chance(&format!("once{}", self.show(v)), 4) }
    fn mode(&self, mode: Mode, bits: u32) -> bool { !self.chance(&format!("{}{bits}", mode.name()), 3) }
    fn generation(&self) -> u32 { [0, 90, 103, 103, 110][self.seed as usize % 5] }
    fn width(&self, v: Value) -> u32 { self.nodes[v.node].width }
    fn whole(&self, v: Value) -> Value { Value::new(v.node, &(0..self.width(v)).collect::<Vec<_>>()) }
    fn reads(&self, v: Value, lanes: &[u32]) -> bool { v.lanes() == lanes }
    fn swizzle(&self, v: Value, lanes: &[u32]) -> Value { v.pick(lanes) }

    fn literal(&mut self, root: Value, of: Type, bits: Word) -> Value {
        let lanes = if of.lanes > 0 { of.lanes as usize } else { root.count };
        self.add(Node { bits: of.bits, words: vec![bits; lanes], ..Node::default() })
    }
    fn with_lane(&mut self, constant: Value, index: u32, bits: Word) -> Value {
        let mut node = self.nodes[constant.node].clone();
        node.words[index as usize] = bits;
        self.add(node)
    }
    fn build(&mut self, _root: Value, op: Op, of: Type, flags: Flags, operands: &[Value]) -> Value {
        self.make(op.name(), of, flags, &operands.iter().map(|&v| self.show(v)).collect::<Vec<_>>())
    }
    fn build_swizzle(&mut self, _root: Value, v: Value, lanes: &[u32]) -> Value {
        if self.width(v) > 0 {
            return v.pick(lanes);
        }
        let texts: Vec<_> = [self.show(v)].into_iter().chain(lanes.iter().map(u32::to_string)).collect();
        self.describe(".", 0, 0, vec![], &texts)
    }
    fn result(&mut self, v: Value, op: Op, of: Type) -> Value {
        self.describe(op.name(), of.bits, 0, vec!["result"], &[self.show(v)])
    }
    fn replace(&mut self, _root: Value, with: Value, matched: &[Value]) -> bool {
        let text = matched.iter().fold(self.show(with) + "<", |text, &v| text + &self.show(v));
        self.offers += &format!("{text} ");
        self.chance(&text, 5)
    }
}

include!("methods.rs");

fn main() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let mut tokens = Tokens(line.split_whitespace());
        let (pass, seed) = (tokens.number() as usize, tokens.number() as u32);
        let mut ir = Ir { seed, nodes: tokens.list(Tokens::node), offers: String::new() };
        let root = ir.whole(Value::new(ir.nodes.len() - 1, &[]));
        let label = PASSES[pass](&mut ir, root);
        println!("{}{}", ir.offers, label.unwrap_or("-"));
    }
}
