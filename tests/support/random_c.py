"""Random C functions of two floats, for gcc and for the reader. `T` is the float type, and `@` makes a name unique.

Integers are kept small enough, and indices inside their arrays, for most runs to be defined.
"""

FLOATS = ["0.0f", "1.0f", "0.5f", "0.1f", "0.1", "0.7", "1.3f", "2.0f", "3", "-0.7f", "7.0", "1e-3f", "0x1.8p0f"]
WHOLES = ["0", "1", "2", "3", "5", "7", "-1", "-6", "100", "255", "0x0f", "010", "3u", "0xfff0u", "4000000000u", "9LL"]
VARIABLES = {"i": "int", "j": "int16_t", "u": "unsigned", "v": "uint8_t", "w": "bool", "z": "int64_t"}
RELATIONS = ["<", "<=", ">", ">=", "==", "!="]
PRELUDE = """
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#define COUNT(a) (sizeof (a) / sizeof (a)[0])
#define LIMIT(v, lo, hi) ((v) < (lo) ? (lo) : (v) > (hi) ? (hi) : (v))
static const T knots@[] = {-3, -0.7f, 0, 0.1f, 0.3, 0.5f, 1, 1.3f, 2, 7};
static const T grid@[3][4] = {{1, 2}, 0.5f, 0.25f, 3, 7, [2] = {[1] = 0.1f, 4}};
typedef struct { int8_t on; T at; uint8_t below, above; } Node@;
static const Node@ tree@[] = {{0, 0.5f, 1, 2}, {1, 0.1f, 3, 4}, {0, 1, 4, 5}, {-1, 2}, {.at = -1, .on = -1}, {-1, 0.3}};
static int linear@(const T *k, int n, T x) { int i = 0; while (i < n - 2 && x >= k[i + 1]) i++; return i; }
static int early@(const T k[], int n, T x) {
    for (int i = 1; i < n - 1; ++i) if (x <= k[i]) return i - 1;
    return n - 2;
}
static int scan@(const T *k, int n, T x) {
    int c = 0;
    for (const T *p = k + 1; p < k + n - 1; p++) c += x > *p;
    return c;
}
static int binary@(const T *k, int n, T x) {
    int lo = 0, hi = n - 1;
    do { int mid = (lo + hi) >> 1; if (x < k[mid]) hi = mid; else lo = mid; } while (hi - lo > 1);
    return lo;
}
static T between@(int i, T x) { return knots@[9 - i] + (x - knots@[i]) / (knots@[i + 1] - knots@[i]) * knots@[8 - i]; }
static T even@(T x) { T p = LIMIT(x * 2, -4, 4) + 4; int i = (int) CUT(p); if (i > 7) i = 7;
    return knots@[i] + (p - i) * (knots@[i + 1] - knots@[i]); }
static T walk@(T x, T y) {
    const T in[2] = {x, y};
    const Node@ *n = tree@;
    for (int depth = 0; depth < 5; depth++) {
        if (n->on < 0) break;
        n = &tree@[in[n->on] <= n->at ? n->below : n->above];
    }
    return n->at;
}
static void order@(T *low, T *high) { if (*low > *high) { T kept = *low; *low = *high; *high = kept; } }
"""


def random_function(random, type, name):
    """The text of a file whose last function has this name."""
    pick = random.choice

    def real(depth):
        if depth <= 0:
            return pick(["x", "y", "a", "b", "x", "y", "a", "b", "c[0]", "c[2]", pick(FLOATS), pick(FLOATS)])
        a, b, n = real(depth - 1), real(depth - 2), whole(depth - 1)
        search = pick(["linear", "early", "scan", "binary"])
        return pick(
            [
                *(f"({a} {symbol} (T) {b})" for symbol in "++--**/"),
                f"({a} {pick('+-*')} 1.0f * {n})",
                f"({test(depth - 1)} ? {a} : {b})",
                f"({a} {pick(RELATIONS[:4])} {b} ? {pick([f'{a} : {b}', f'{b} : {a}'])})",
                f"{pick(['(float)', '(double)', '-', 'fabsf', 'floor', 'ceilf', 'truncf', 'round', 'sqrtf'])}({a})",
                f"{pick(['fminf', 'fmax'])}({a}, {b})",
                f"between@({search}@(knots@, COUNT(knots@), {a}), {a})",
                f"grid@[{index(3, depth)}][{index(4, depth)}]",
                f"c[{index(3, depth)}]",
                f"walk@({a}, {b})",
                f"even@({a})",
            ]
        )

    def index(length, depth):
        return pick([f"(unsigned) {whole(depth - 1)} % {length}", f"LIMIT((int) {whole(0)}, 0, {length - 1})"])

    def whole(depth):
        if depth <= 0:
            return pick([*VARIABLES, *VARIABLES, "i", "u", *(f"({each})" for each in random.sample(WHOLES, 5))])
        a, b = whole(depth - 1), whole(0)
        return pick(
            [
                *(f"({a} {symbol} {b})" for symbol in "+-"),
                f"({a} {pick('/%&|^')} {pick(WHOLES[1:-2])})",
                f"({a} * {pick(['3', '255', '0xfff0u'])})",
                f"((uint8_t) {a} {pick(['&', '|', '^', '*'])} v)",
                f"({a} {pick('/%')} (j * j + 1))",
                f"({a} >> {pick(['1', '3', '(v & 3)'])})",
                f"((unsigned) {a} << {pick(['1', '9'])})",
                f"({pick(['(uint8_t)', '(uint16_t)', '(bool)', '(unsigned)', '~', '-', '!'])} {a})",
                f"(int) LIMIT({real(depth - 1)}, -90, 90)",
                f"abs((int) {a})",
                f"({test(depth - 1)} ? {a} : {b})",
                test(depth - 1),
            ]
        )

    def test(depth):
        if depth > 0 and random.random() < 0.4:
            return f"({pick(['', '!'])}{test(depth - 1)} {pick(['&&', '||'])} {test(depth - 1)})"
        sides = [(real(depth), pick(FLOATS)), (real(0), real(0)), (whole(depth), whole(0)), ("x", pick(FLOATS))]
        return "({0[0]} {1} {0[1]})".format(pick(sides), pick(RELATIONS))

    def block(depth, jumps):
        return "{ " + " ".join(statement(depth - 1, jumps) for _ in range(random.randint(1, 2))) + " }"

    def statement(depth, jumps=()):
        kind = pick([*"aaaa", "whole", "whole", "store", "order", *["if", "if", "jump", "for", "switch"] * (depth > 0)])
        if kind == "a":
            return f"{pick('ab')} {pick(['=', '+=', '-=', '*='])} {real(2)};"
        if kind == "whole":
            return pick(
                [f"{pick([*'iuuvwz'])} {pick(['=', '+='])} {whole(2)};", f"{pick([*'ijuv'])}{pick(['++', '--'])};"]
            )
        if kind == "store":
            return f"c[{index(3, 1)}] = {real(1)};"
        if kind == "order":
            return f"order@(&a, {pick(['&b', 'c + 1', f'&c[{index(3, 1)}]'])});"
        if kind == "if":
            return f"if {test(2)} {block(depth, jumps)}" + pick(["", f" else {block(depth, jumps)}"])
        if kind == "jump":
            return f"if {test(1)} {pick([*jumps, *jumps, f'return {real(1)}'])};"
        if kind == "for":
            condition = pick(["", f" && {test(1)}"])
            return f"for (int k = 0; k < {random.randint(1, 3)}{condition}; k++) {block(depth, ('break', 'continue'))}"
        labels = random.sample(["case 0", "case 1", "case 2", "case -1", "default"], 3)
        cases = (f"{label}: {block(depth, (*jumps, 'break'))} {pick(['break;', 'break;', ''])}" for label in labels)
        return f"switch ({whole(1)}) {{ {' '.join(cases)} }}"

    starts = ["(int) LIMIT(x * 3, -9, 9)", "(int) LIMIT(y, -9, 9)", "x > y ? 1 : 7", "y < 0.5f ? 250 : 3", "x > 1", "2"]
    lines = [f"{kind} {each} = {start};" for (each, kind), start in zip(VARIABLES.items(), starts, strict=True)]
    lines += ["T a = x, b = y, c[3] = {y, 0.5f};", *(statement(2) for _ in range(random.randint(1, 4)))]
    lines += [f"return {pick(['a + b', real(2), f'a + (T) {whole(1)}', 'a - c[1] + (T) (i + v) + (T) u'])};"]
    text = f"{PRELUDE}T {name}(T x, T y) {{\n" + "\n".join(lines) + "\n}\n"
    text = text.replace("CUT", pick(["", "floorf" if type == "float" else "floor"])).replace("@", f"_{name}")
    return f"#undef T\n#define T {type}\n{text}#undef T\n"
