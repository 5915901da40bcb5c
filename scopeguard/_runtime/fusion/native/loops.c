#include "loops.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define LOOP(name)                                                                                 \
    static int name(void *context, char *const *data, const intptr_t *counts,                      \
                    const intptr_t *strides, void *auxiliary)

/* Casts are given contiguous blocks. */
#define CAST(name, From, To, expression)                                                           \
    LOOP(name)                                                                                     \
    {                                                                                              \
        const From *in = (const From *)data[0];                                                    \
        To *out = (To *)data[1];                                                                   \
        for (intptr_t i = 0, count = counts[0]; i < count; i++) {                                  \
            From x = in[i];                                                                        \
            out[i] = expression;                                                                   \
        }                                                                                          \
        return 0;                                                                                  \
    }

/* What a float outside the integer's range becomes depends on how NumPy was compiled. */
#define TRUNCATE(name, From, To, lowest, highest)                                                  \
    LOOP(name)                                                                                     \
    {                                                                                              \
        const From *in = (const From *)data[0];                                                    \
        To *out = (To *)data[1];                                                                   \
        for (intptr_t i = 0, count = counts[0]; i < count; i++) {                                  \
            if (!isgreaterequal(in[i], (double)lowest) || in[i] >= (double)highest + 1) {          \
                return -1;                                                                         \
            }                                                                                      \
            out[i] = (To)in[i];                                                                    \
        }                                                                                          \
        return 0;                                                                                  \
    }

typedef struct {
    float real, imag;
} Complex64;

typedef struct {
    double real, imag;
} Complex128;

#define EACH_INTEGER(X, ...)                                                                       \
    X(b, signed char, SCHAR_MIN, SCHAR_MAX, __VA_ARGS__)                                           \
    X(B, unsigned char, 0, UCHAR_MAX, __VA_ARGS__)                                                 \
    X(h, short, SHRT_MIN, SHRT_MAX, __VA_ARGS__)                                                   \
    X(H, unsigned short, 0, USHRT_MAX, __VA_ARGS__)                                                \
    X(i, int, INT_MIN, INT_MAX, __VA_ARGS__)                                                       \
    X(I, unsigned, 0, UINT_MAX, __VA_ARGS__)                                                       \
    X(l, long, LONG_MIN, LONG_MAX, __VA_ARGS__)                                                    \
    X(L, unsigned long, 0, ULONG_MAX, __VA_ARGS__)

#define WRAPPING(to, To, lowest, highest, from, From, value) CAST(from##_to_##to, From, To, value)
#define CHECKED(to, To, lowest, highest, from, From, value)                                        \
    TRUNCATE(from##_to_##to, From, To, lowest, highest)
#define LISTED(to, To, lowest, highest, from) from##_to_##to,

static const char TYPES[] = "?bBhHiIlLfdFD";

/* Defines the casts from one real type, and lists them in the order of TYPES. */
#define CASTS_FROM(from, From, value, TO_INTEGER)                                                  \
    CAST(from##_to_bool, From, unsigned char, x != 0)                                              \
    EACH_INTEGER(TO_INTEGER, from, From, value)                                                    \
    CAST(from##_to_f, From, float, value)                                                          \
    CAST(from##_to_d, From, double, value)                                                         \
    CAST(from##_to_F, From, Complex64, ((Complex64){value, 0}))                                    \
    CAST(from##_to_D, From, Complex128, ((Complex128){value, 0}))                                  \
    static Loop *const from_##from[] = {from##_to_bool, EACH_INTEGER(LISTED, from) from##_to_f,    \
                                        from##_to_d, from##_to_F, from##_to_D};

CASTS_FROM(truth, unsigned char, x != 0, WRAPPING)
CASTS_FROM(b, signed char, x, WRAPPING)
CASTS_FROM(B, unsigned char, x, WRAPPING)
CASTS_FROM(h, short, x, WRAPPING)
CASTS_FROM(H, unsigned short, x, WRAPPING)
CASTS_FROM(i, int, x, WRAPPING)
CASTS_FROM(I, unsigned, x, WRAPPING)
CASTS_FROM(l, long, x, WRAPPING)
CASTS_FROM(L, unsigned long, x, WRAPPING)
CASTS_FROM(f, float, x, CHECKED)
CASTS_FROM(d, double, x, CHECKED)

CAST(F_to_F, Complex64, Complex64, x)
CAST(F_to_D, Complex64, Complex128, ((Complex128){x.real, x.imag}))
CAST(D_to_F, Complex128, Complex64, ((Complex64){x.real, x.imag}))
CAST(D_to_D, Complex128, Complex128, x)

/* Dropping an imaginary part warns, so that is left to NumPy. */
static Loop *const from_F[sizeof TYPES - 1] = {[11] = F_to_F, F_to_D};
static Loop *const from_D[sizeof TYPES - 1] = {[11] = D_to_F, D_to_D};

Loop *find_cast(char from, char to)
{
    static Loop *const *const casts[] = {from_truth, from_b, from_B, from_h, from_H, from_i, from_I,
                                         from_l,     from_L, from_f, from_d, from_F, from_D};
    const char *row = from ? strchr(TYPES, from) : NULL, *column = to ? strchr(TYPES, to) : NULL;
    if (!row || !column) {
        return NULL;
    }
    return from == '?' && to == '?' ? B_to_B : casts[row - TYPES][column - TYPES];
}

/* It masks, because a branch on the condition would often be mispredicted. An operand is contiguous
 * or a scalar. The usual cases are spelled out, so that each is vectorised. */
#define WHERE(itemsize, Word)                                                                      \
    static inline void pick_##itemsize(char *const *data, intptr_t count, bool moves_condition,    \
                                       bool moves_chosen, bool moves_other)                        \
    {                                                                                              \
        const char *condition = data[0], *chosen = data[1], *other = data[2];                      \
        char *out = data[3];                                                                       \
        for (intptr_t i = 0; i < count; i++) {                                                     \
            Word mask = -(Word)(condition[i * moves_condition] != 0), a, b;                        \
            for (size_t part = 0; part < itemsize; part += sizeof(Word)) {                         \
                memcpy(&a, chosen + i * moves_chosen * itemsize + part, sizeof a);                 \
                memcpy(&b, other + i * moves_other * itemsize + part, sizeof b);                   \
                a = (a & mask) | (b & ~mask);                                                      \
                memcpy(out + i * itemsize + part, &a, sizeof a);                                   \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    LOOP(where_##itemsize)                                                                         \
    {                                                                                              \
        if (strides[0] && strides[1] && strides[2]) {                                              \
            pick_##itemsize(data, counts[0], true, true, true);                                    \
        } else if (strides[0] && strides[1]) {                                                     \
            pick_##itemsize(data, counts[0], true, true, false);                                   \
        } else if (strides[0] && strides[2]) {                                                     \
            pick_##itemsize(data, counts[0], true, false, true);                                   \
        } else {                                                                                   \
            pick_##itemsize(data, counts[0], strides[0], strides[1], strides[2]);                  \
        }                                                                                          \
        return 0;                                                                                  \
    }

WHERE(1, uint8_t)
WHERE(2, uint16_t)
WHERE(4, uint32_t)
WHERE(8, uint64_t)
WHERE(16, uint64_t)

Loop *find_where(intptr_t itemsize)
{
    static Loop *const loops[] = {
        [1] = where_1, [2] = where_2, [4] = where_4, [8] = where_8, [16] = where_16,
    };
    return 0 < itemsize && itemsize <= 16 ? loops[itemsize] : NULL;
}
