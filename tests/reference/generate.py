"""Random rules. Each is an identity after a few changes, some of which keep it true."""

import itertools

from tests.reference import identities
from tests.reference.instances import LICENCES, lanes_of, possible_flags, with_flags, words
from tests.reference.opcodes import FACTS, MODIFIERS, OPCODES, PACK, USES
from tests.reference.terms import LETTERS, Rule, Term, apply, read_term, swizzle, variable, word

# In these, `e` is the term that is changed.
READERS = {
    1: "inot(e); iand(e, q); bcsel(e, a, b); b2i8(e); b2f16(e); bcsel(e, 1.0@16, x)",
    8: "iadd(e, c); iand(e, 15); iand(e, 0); ushr(e, 7); ieq(e, 0); ult(e, c); bcsel(q, e, c);"
    "u2f16(e); imul[nuw](e, 2); extract_u8(c, e); i2i16(e)",
    16: "fneg(e); fabs(e); fsat(e); frcp(e); ffloor(e); fadd(e, z); fmul(e, z); fmax(e, 0.0);"
    "flt(e, z); feq(e, e); f2i8(e); f2f32(e); fsin(e); bcsel(q, e, z); ushr(e, 15); iadd(e, 0);"
    f"u2u8(e); ieq(e, 0); {PACK}(e, z); unpack_32_2x16_split_y({PACK}(z, e))",
    32: "fneg(e); f2f16(e); fadd(e, 1.0); unpack_32_2x16_split_x(e); unpack_32_2x16_split_y(e)",
}
DETOURS = {
    1: "inot(inot(e)); ine(b2i8(e), 0); flt(0.0, b2f16(e)); ine(f2u8(b2f16(e)), 0)",
    8: "iadd[nuw](e, 0); isub(iadd[nsw](e, 1), 1); f2u8(u2f16(e)); f2i8(u2f16(e));"
    "extract_u8(e, 0); ubitfield_extract(e, 0, 8); ior(e, iand(extract_u8(e, 1), 0))",
    16: "fmul(e, 1.0); fadd(e, 0.0); fneg(fneg(e)); f2f16(f2f32(e)); f2u16(u2f16(e)); iadd(e, 0);"
    "fsub(fadd(e, 64.0), 64.0); fmul(fmul(e, 4.0), 0.25); bcsel(ieq(e, 0), 0x8000, e); fmin(e, e)",
    32: "f2f32(f2f16(e)); f2u32(u2f32(e)); fmul(e, 1.0)",
}
OPERANDS = {
    1: "ieq(f2i8(x), 0); ult(iadd[nuw](a, 1), b); flt(x, y); flt[nnan](x, 0.0); inot(q);"
    "ine(extract_u8(a, b), 0)",
    8: "f2i8(x); f2u8(y); iadd(a, b); iadd[nuw](a, 1); imul[nsw](b, 3); extract_u8(a, b);"
    "ubitfield_extract(a, s, 4); iand(f2u8(x), 3); b2i8(p); bcsel(p, f2i8(x), 1)",
    16: "fadd(x, y); fmul(x, y); fneg(y); fmul[nsz](x, 2.0); fadd[nnan](y, 1.0); fmul[ninf](x, x);"
    "u2f16(a); u2f16(f2u8(x)); b2f16(p); fsat(y); fsin(x); f2i16(x); iadd(i, 1); bcsel(p, x, 0.0)",
    32: f"f2f32(x); f2u32(x); u2u32(a); {PACK}(fneg(x), y)",
}
FLOATS = ["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "inf", "-inf", "nan"]
FAMILIES = """
iadd isub ior ixor; iand ior umin; imin umin imax umax; ishl ushr ishr; ult ilt uge ige; ieq ine;
ineg inot iabs; f2i8 f2u8; u2f16 i2f16; fadd fsub; fmul fdiv; fmin fmax; ffloor fceil ftrunc;
fneg fabs fcanonicalize fsat; flt fge; feq fneu; fsin fcos; v_pk_min_f16 v_pk_max_f16; pk_neg pk_yx;
v_rcp_f16 v_sqrt_f16 v_fract_f16
"""
SIMILAR = [family.split() for family in FAMILIES.split(";")]


def random_rule(rng, table=None):
    tables = [identities.INTEGER, identities.FLOAT, identities.ROUNDING, identities.VOP3]
    table = table or rng.choices(tables, [3, 4, 3, 1])[0]
    rule = rng.choice(table)
    changes = [*ANY_LAYER] if table is identities.VOP3 else [*ANY_LAYER, *NIR_ONLY]
    for change in rng.choices(changes, k=rng.choice([0, 1, 1, 1, 2, 2, 3])):
        rule = change(rule, rng) or rule
    if table is identities.VOP3:
        return without_output_modifiers(rule)
    if rng.random() < 0.15:
        rule = rng.choice([beside_another, in_two_lanes])(rule, rng) or rule
    return rule


def random_instance(rule, rng):
    """The rule with a term for one of its variables, or None if none can take one."""
    guarded = {term for way in rule.guard for condition in way for term in condition.walk()}
    free = [
        term
        for term in rule.pattern.walk()
        if term.op == "variable" and term.text[0] != "#" and term not in guarded
    ]
    if not free or any(t.op in ("swizzle", "vec2") or t.op[:2] == "v_" for t in rule.walk()):
        return None
    old = rng.choice(free)
    new = pick(OPERANDS, old, rng)
    # The replacement builds the term again, or uses the matched one if that can be named.
    if rng.random() < 0.5:
        return substituted(rule, old, new._replace(name=fresh_name(rule)))
    unflagged = new.map(lambda t: t._replace(flags=t.flags - {*LICENCES}))
    replacement = substituted(rule, old, unflagged).replacement
    return rebound(substituted(rule, old, new)._replace(replacement=replacement))


def pick(table, term, rng):
    return read_term(rng.choice(table[term.size].split(";")), e=term)


def substituted(rule, old, new):
    return rule.map(lambda term: new if term == old else term)


def rebound(rule):
    """Makes every mention of a name the instruction that has it in the pattern."""
    matched = {}
    return rule.map(lambda term: matched.setdefault(term.name, term) if term.name else term)


def fresh_name(rule):
    names = {term.name for term in rule.walk()}
    return next(name for n in itertools.count(1) if (name := f"m{n}") not in names)


def changed(term, rng, suits, change, into_named=True):
    """The term with one suitable part changed."""

    def paths(term):
        if term.name and not into_named:
            return
        if suits(term):
            yield ()
        for index, arg in enumerate(term.args):
            yield from ((index, *path) for path in paths(arg))

    def follow(term, path):
        if not path:
            return change(term)
        args = list(term.args)
        args[path[0]] = follow(args[path[0]], path[1:])
        return term._replace(args=tuple(args))

    found = list(paths(term))
    return follow(term, rng.choice(found)) if found else term


def in_pattern(rule, rng, suits, change):
    pattern = changed(rule.pattern, rng, suits, change)
    return rebound(rule._replace(pattern=pattern))


def in_replacement(rule, rng, suits, change):
    return rule._replace(replacement=changed(rule.replacement, rng, suits, change, False))


def provided(rule, *conditions):
    return rule._replace(guard=tuple(tuple(dict.fromkeys(way + conditions)) for way in rule.guard))


def has_floats(rule):
    return any(term.is_float_instruction for term in rule.pattern.walk())


# Changes to the guard and the flags


def drop_condition(rule, rng):
    way = rng.choice(rule.guard)
    dropped = rng.choice(way) if way else None
    return rule._replace(guard=(tuple(c for c in way if c is not dropped),))


def deny_condition(rule, rng):
    way = rng.choice(rule.guard)
    denied = [Term("not", (c,)) if c.op in FACTS or c.text == "ftz" else c for c in way]
    return rule._replace(guard=(tuple(denied),))


def add_licence(rule, rng):
    if rng.random() < 0.15:
        return rule._replace(arrow="~>")
    return has_floats(rule) and provided(rule, word(rng.choice(LICENCES)))


def add_mode(rule, rng):
    mode = word(rng.choice(["ftz", "rtz"]))
    if has_floats(rule) and mode not in rule.walk():
        return provided(rule, rng.choice([mode, Term("not", (mode,))]))
    return None


def narrow_licence(rule, rng):
    """From every instruction to one."""
    way = rule.guard[0]
    if not (granted := sorted(words(way) & {*LICENCES})):
        return None
    licence = rng.choice(granted)
    rule = rule._replace(guard=(tuple(c for c in way if c != word(licence)),))
    return in_pattern(rule, rng, lambda t: t.is_float_instruction, lambda t: with_flags(t, licence))


def toggle_flag(rule, rng):
    def toggled(term):
        flag = rng.choice(LICENCES if term.is_float_instruction else possible_flags(term))
        return term._replace(flags=term.flags ^ {flag})

    if rng.random() < 0.3:
        return in_replacement(rule, rng, lambda t: "nuw" in possible_flags(t), toggled)
    return in_pattern(rule, rng, possible_flags, toggled)


def suiting(names, size):
    """The facts or uses of one operand that can take this size."""
    wanted = [(("u",), ("s",)), (("f",),)][size in (16, 32)]
    return [name for name in names if OPCODES[name].operands in wanted or name == "same_bits"]


def add_fact(rule, rng):
    terms = [t for t in rule.pattern.walk() if (t.op == "variable" or t.name) and t.size > 1]
    if not terms:
        return None
    term = rng.choice(terms)
    return provided(rule, apply(rng.choice(suiting(FACTS, term.size)), term))


def add_use(rule, rng):
    root = rule.pattern._replace(name=rule.pattern.name or "r")
    uses = [use for use in suiting(USES, root.size) if root.size > 8 or use != "same_bits"]
    if root.size == 1 or any(term.name == "r" for term in [*rule.pattern.walk()][1:]):
        return None
    return provided(rule._replace(pattern=root), apply(rng.choice(uses), root))


# Changes to the terms


def mutate(rule, rng):
    def other(term):
        if term.op == "literal":
            return another_literal(term, rng)
        if term.op == "variable":
            leaves = [t for t in rule.pattern.walk() if t.op == "variable" and t.size == term.size]
            return rng.choice(leaves)
        if len(term.args) == 2 and term.args[0].size == term.args[1].size and rng.random() < 0.3:
            return term._replace(args=term.args[::-1])
        family = rng.choice([f for f in SIMILAR if term.op in f] or [[term.op]])
        return term._replace(op=rng.choice(family), flags=frozenset()) if term.size > 1 else term

    if rng.random() < 0.25:
        return in_pattern(rule, rng, lambda t: t.op == "literal", other)
    return in_replacement(rule, rng, lambda t: True, other)


def another_literal(term, rng):
    if not term.text.lstrip("-").isdigit() and term.text[:2] != "0x":
        return term._replace(text=rng.choice(FLOATS))
    bits = int(term.text, 0)
    bits = rng.choice([bits + 1, bits - 1, bits ^ 1 << term.size - 1]) % (1 << term.size)
    return term._replace(text=hex(bits))


def take_detour(rule, rng):
    return in_replacement(rule, rng, lambda t: t.op != "literal", lambda t: pick(DETOURS, t, rng))


def add_reader(rule, rng):
    """Both sides under the same instruction."""
    text = rng.choice(READERS[rule.pattern.size].split(";"))
    old, new = (read_term(text, e=side) for side in (rule.pattern, rule.replacement))
    return rule._replace(pattern=old, replacement=new)


def reuse(rule, rng):
    """Uses a matched instruction by name, where the replacement built it again."""
    parts = [*rule.pattern.walk()][1:]
    shared = [t for t in parts if t.opcode and not t.name]
    shared = [t for t in shared if t.op not in MODIFIERS and t in rule.replacement.walk()]
    if not shared:
        return None
    term = rng.choice(shared)
    return substituted(rule, term, term._replace(name=fresh_name(rule)))


def beside_another(rule, rng):
    """Two rules as the lanes of a vector, or as the halves of a word."""
    table = identities.INTEGER + identities.FLOAT + identities.ROUNDING
    other = rng.choice([r for r in table if r.pattern.size == rule.pattern.size])
    if any(term.name for term in other.walk()):
        return None
    op = PACK if rule.pattern.size == 16 and rng.random() < 0.4 else "vec2"
    pairs = [(rule.pattern, other.pattern), (rule.replacement, other.replacement)]
    order = rng.choice([1, -1])
    sides = [apply(op, *pair[::order]) for pair in pairs]
    known = {term for term in rule.walk() if term.op == "word"}
    conditions = [c for c in other.guard[0] if not known.intersection(c.walk())]
    arrow = "~>" if "~>" in (rule.arrow, other.arrow) else "=>"
    return provided(Rule(*sides, rule.guard, arrow), *conditions)


def in_two_lanes(rule, rng):
    """Every variable gets a swizzle, and the replacement may get one wrong."""
    swizzles = ["xy", "yx", "xx", "yy"]
    names = [name for letters in LETTERS.values() for c in letters for name in (c, f"#{c}")]
    lanes = {variable(name): rng.choice(swizzles) for name in names}
    rule = rule.map(lambda term: swizzle(term, lanes[term]) if term in lanes else term)
    if len(lanes_of(rule.pattern)) == 1:
        return None

    def turned(term):
        return term._replace(text=term.text[::-1])

    if rng.random() < 0.3:
        return in_replacement(rule, rng, lambda t: t.op == "swizzle", turned)
    return rule


def without_output_modifiers(rule):
    """Inner VOP3 instructions have them open, and the reference has no meaning for them."""
    numbers = itertools.count()

    def named(term):
        return term._replace(name=term.name or f"n{next(numbers)}") if term.op[:2] == "v_" else term

    args = tuple(arg.map(named) for arg in rule.pattern.args)
    rule = rebound(rule._replace(pattern=rule.pattern._replace(args=args)))
    for term in (term for arg in args for term in arg.walk() if term.name):
        for modifier in ["clamp"] if term.opcode.halves else ["clamp", "omod"]:
            rule = provided(rule, Term("not", (word(modifier, term),)))
    return rule


ANY_LAYER = [drop_condition, add_licence, add_mode, narrow_licence, toggle_flag, mutate, mutate]
NIR_ONLY = [deny_condition, add_fact, add_use, take_detour, reuse]
NIR_ONLY += [take_detour, add_reader, add_reader, random_instance, random_instance]
