// The host of programs.py. It reads programs on standard input, and writes a line for each.
// `methods.h` has the methods that are named after something in the rules, and `passes.h` the passes.
#include "matcher.h"

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

using namespace matcher;
using std::string;
using std::to_string;
using Lanes = std::vector<unsigned>;

struct Value {
    unsigned node;
    Lanes lanes;
    template <class Indices> Value pick(const Indices &indices) const
    {
        Value result{node, {}};
        for (unsigned index : indices)
            result.lanes.push_back(lanes.at(index));
        return result;
    }
};

struct Node {
    string name; // or the text of a new instruction
    unsigned bits = 0, width = 0;
    bool is_new = true;
    std::vector<Word> words;
    std::vector<string> flags, roles;
    std::vector<Value> operands;
};

template <class Enum> std::vector<Enum> all()
{
    std::vector<Enum> result;
    for (unsigned i = 0; unsigned(Enum(i)) == i && *name_of(Enum(i)); i++)
        result.push_back(Enum(i));
    return result;
}

struct Host {
    using Value = ::Value;
    unsigned seed = 0;
    std::vector<Node> nodes;
    string offers;

    void read()
    {
        auto number = [] { unsigned long long n; std::cin >> n; return n; };
        auto word = [] { string text; std::cin >> text; return text; };
        seed = number();
        nodes.resize(number());
        for (Node &node : nodes) {
            node.name = word(), node.bits = number(), node.width = number(), node.is_new = false;
            for (unsigned n = number(); n--;) {
                Word high = number();
                node.words.push_back(high << 32 << 32 | number());
            }
            for (unsigned n = number(); n--;)
                node.flags.push_back(word());
            for (unsigned n = number(); n--;) {
                node.roles.push_back(word());
                node.operands.push_back({unsigned(number()), {}});
                for (unsigned m = number(); m--;)
                    node.operands.back().lanes.push_back(number());
            }
        }
    }

    bool chance(const string &text, unsigned out_of = 4) const
    {
        unsigned state = seed;
        for (unsigned char byte : text)
            state = (state * 31 + byte) % 65521;
        return state % out_of != 0;
    }

    static string show(std::vector<Word> words, unsigned bits)
    {
        if (std::count(words.begin(), words.end(), words[0]) == long(words.size()))
            words.resize(1);
        string text;
        for (Word word : words) {
            for (int digit = 31; digit >= 0; digit--)
                text += "0123456789abcdef"[unsigned(word >> 2 * digit >> 2 * digit) & 15];
            text += ',';
        }
        text.back() = '@';
        return text + to_string(bits);
    }
    string show(Immediate k) const { return show({k.word}, k.bits); }
    template <class Enum> string show(Enum value) const { return show({Word(value)}, 8); }
    string show(Value v) const
    {
        const Node &node = nodes[v.node];
        if (node.is_new)
            return node.words.empty() ? node.name : show(node.words, node.bits);
        string text = "n" + to_string(v.node) + ".";
        for (unsigned lane : v.lanes)
            text += "0123456789abcdef"[lane];
        return text;
    }

    Value add(Node node)
    {
        nodes.push_back(node);
        return {unsigned(nodes.size() - 1), {}};
    }
    Value make(string op, unsigned bits, unsigned lanes, std::vector<string> flags, std::vector<string> operands)
    {
        Node node;
        node.name = op + "@" + to_string(bits) + "x" + to_string(lanes) + "[";
        std::sort(flags.begin(), flags.end());
        for (const string &flag : flags)
            node.name += flag + ";";
        node.name += "](";
        for (const string &operand : operands)
            node.name += operand + ";";
        node.name += ")";
        return add(node);
    }
    Value make(string op, Type of, Flags flags, std::vector<string> operands)
    {
        std::vector<string> names;
        for (Flag flag : all<Flag>())
            if (flags.has(flag))
                names.push_back(name_of(flag));
        return make(op, of.bits, of.lanes, names, operands);
    }
    Word field(Value v, unsigned index) const { return nodes[nodes[v.node].operands.at(index).node].words.at(0); }

    Op opcode(Value v) const
    {
        static const std::vector<Op> ops = all<Op>();
        const string &name = nodes[v.node].name;
        for (unsigned i = 2; i < ops.size() && name[0] == '='; i++)
            if (name.compare(1, string::npos, name_of(ops[i])) == 0)
                return ops[i];
        return name == "constant" ? Op::constant : Op::none;
    }
    Value operand(Value v, unsigned index) const
    {
        const Node &node = nodes[v.node];
        for (unsigned i = 0;; i++)
            if (node.roles.at(i) != "field" && index-- == 0)
                return node.roles[i] == "fixed" ? node.operands[i] : node.operands[i].pick(v.lanes);
    }
    unsigned bits(Value v) const { return nodes[v.node].bits; }
    bool same(Value a, Value b) const { return a.node == b.node && a.lanes == b.lanes; }
    Word constant(Value v) const { return lane(v, 0); }
    unsigned lane_count(Value v) const { return v.lanes.size(); }
    Word lane(Value v, unsigned index) const { return nodes[v.node].words.at(v.lanes.at(index)); }
    bool flag(Value v, Flag flag) const
    {
        return std::count(nodes[v.node].flags.begin(), nodes[v.node].flags.end(), name_of(flag));
    }
    bool used_once(Value v) const { return chance("once" + show(v)); }
    bool mode(Mode mode, unsigned bits) const { return !chance(name_of(mode) + to_string(bits), 3); }
    unsigned generation() const { return Lanes{0, 90, 103, 103, 110}[seed % 5]; }
    unsigned width(Value v) const { return nodes[v.node].width; }
    Value whole(Value v) const
    {
        v.lanes.clear();
        for (unsigned i = 0; i < width(v); i++)
            v.lanes.push_back(i);
        return v;
    }
    bool reads(Value v, Lanes lanes) const { return v.lanes == lanes; }
    Value swizzle(Value v, Lanes lanes) const { return v.pick(lanes); }

    Value literal(Value root, Type of, Word bits)
    {
        Node node;
        node.bits = of.bits, node.words.assign(of.lanes ? of.lanes : root.lanes.size(), bits);
        return add(node);
    }
    Value with_lane(Value constant, unsigned index, Word bits)
    {
        Node node = nodes[constant.node];
        node.words.at(index) = bits;
        return add(node);
    }
    Value build(Value, Op op, Type of, Flags flags, std::vector<Value> operands)
    {
        std::vector<string> texts;
        for (const Value &operand : operands)
            texts.push_back(show(operand));
        return make(name_of(op), of, flags, texts);
    }
    Value build_swizzle(Value, Value v, Lanes lanes)
    {
        if (!nodes[v.node].is_new)
            return v.pick(lanes);
        std::vector<string> texts = {show(v)};
        for (unsigned lane : lanes)
            texts.push_back(to_string(lane));
        return make(".", 0, 0, {}, texts);
    }
    Value result(Value v, Op op, Type of) { return make(name_of(op), of.bits, 0, {"result"}, {show(v)}); }
    bool replace(Value, Value with, std::vector<Value> matched)
    {
        string text = show(with) + "<";
        for (const Value &v : matched)
            text += show(v);
        offers += text + " ";
        return chance(text, 5);
    }

#include "methods.h"
};

int main()
{
    const char *(*const passes[])(Host &, Value) = {
#include "passes.h"
    };
    for (unsigned pass; std::cin >> pass;) {
        Host host;
        host.read();
        const char *label = passes[pass](host, host.whole({unsigned(host.nodes.size() - 1), {}}));
        std::printf("%s%s\n", host.offers.c_str(), label ? label : "-");
    }
}
