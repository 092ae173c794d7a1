"""What the standard headers declare, as far as a pure function can use it."""

from envelope_cli.formula.c.types import SCALARS


def _macros(**bodies: object) -> str:
    return "".join(f"#define {name} {body}\n" for name, body in bodies.items())


def _exact_width(bits: int) -> str:
    signed, unsigned, top = "LL" * (bits == 64), {32: "U", 64: "ULL"}.get(bits, ""), (1 << bits - 1) - 1
    return (
        f"#define INT{bits}_MAX {top}{signed}\n#define INT{bits}_MIN (-{top}{signed} - 1)\n"
        f"#define UINT{bits}_MAX {2 * top + 1}{unsigned}\n"
        f"#define INT{bits}_C(n) n{signed and ' ## ' + signed}\n"
        f"#define UINT{bits}_C(n) n{unsigned and ' ## ' + unsigned}\n"
    )


_NULL = _macros(NULL="((void *) 0)")
_STDINT = "".join(map(_exact_width, (8, 16, 32, 64)))
HEADERS = {
    "assert.h": "#ifdef NDEBUG\n#define assert(c) ((void) 0)\n#endif\n" + _macros(static_assert="_Static_assert"),
    "float.h": _macros(
        FLT_EPSILON="0x1p-23f",
        FLT_MIN="0x1p-126f",
        FLT_MAX="0x1.fffffep127f",
        DBL_EPSILON="0x1p-52",
        DBL_MIN="0x1p-1022",
        DBL_MAX="0x1.fffffffffffffp1023",
        FLT_RADIX=2,
        FLT_MANT_DIG=24,
        DBL_MANT_DIG=53,
        FLT_MAX_EXP=128,
        DBL_MAX_EXP=1024,
        FLT_EVAL_METHOD=0,
    ),
    "limits.h": _macros(
        CHAR_BIT=8,
        SCHAR_MIN="(-128)",
        SCHAR_MAX=127,
        UCHAR_MAX=255,
        SHRT_MIN="(-32768)",
        SHRT_MAX=32767,
        USHRT_MAX=65535,
        INT_MIN="(-2147483647 - 1)",
        INT_MAX=2147483647,
        UINT_MAX="4294967295U",
    ),
    "math.h": _macros(
        M_E="2.7182818284590452354",
        M_LOG2E="1.4426950408889634074",
        M_LOG10E="0.43429448190325182765",
        M_LN2="0.69314718055994530942",
        M_LN10="2.30258509299404568402",
        M_PI="3.14159265358979323846",
        M_PI_2="1.57079632679489661923",
        M_PI_4="0.78539816339744830962",
        M_1_PI="0.31830988618379067154",
        M_2_PI="0.63661977236758134308",
        M_2_SQRTPI="1.12837916709551257390",
        M_SQRT2="1.41421356237309504880",
        M_SQRT1_2="0.70710678118654752440",
        NAN="(0.0f / 0.0f)",
        INFINITY="(1.0f / 0.0f)",
        HUGE_VALF="(1.0f / 0.0f)",
        HUGE_VAL="(1.0 / 0.0)",
    ),
    "stdbool.h": _macros(bool="_Bool", true=1, false=0),
    "stdint.h": _STDINT,
    "inttypes.h": _STDINT,
    **dict.fromkeys(("stddef.h", "stdio.h", "stdlib.h", "string.h"), _NULL),
    **dict.fromkeys(("errno.h", "fenv.h"), ""),
}
PREDEFINED = _macros(__STDC__=1, __STDC_VERSION__="199901L", __inline="inline", __inline__="inline")
PREDEFINED += _macros(__restrict="restrict", __restrict__="restrict")
# The parser must know which names are types. `types.SCALARS` has their meanings.
TYPE_NAMES = "".join(f"typedef int {name};" for name in SCALARS if name.endswith("_t"))
