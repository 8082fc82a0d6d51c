"""FarmHash's Fingerprint64. Its Python bindings lack wheels for some of the supported systems and Pythons."""

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MASK = (1 << 64) - 1


def fingerprint64(key: bytes) -> int:
    """For keys of at least 4 bytes. Sums and products are left unmasked until their high bits would matter."""
    size = len(key)
    factor = _K2 + 2 * size
    if size < 8:
        return _mix(size + (_word(key[:4]) << 3), _word(key[-4:]), factor)
    first, last = _word(key), _word(key, size - 8)
    if size <= 16:
        start = first + _K2
        return _mix(_rotate(last, 37) * factor + start, (_rotate(start, 25) + last) * factor, factor)
    if size > 64:
        return _of_blocks(key)

    def fold(a: int, b: int, c: int, d: int, salt: int) -> tuple[int, int]:
        total = _rotate(a + b, 43) + _rotate(c, 30) + d
        return total, _mix(total, a + _rotate(b + salt, 18) + c, factor)

    start = first * (_K1 if size <= 32 else _K2)
    total, result = fold(start, _word(key, 8), last * factor, _word(key, size - 16) * _K2, _K2)
    if size <= 32:
        return result
    tail = (total + _word(key, size - 32)) * factor, (result + _word(key, size - 24)) * factor
    return fold(_word(key, 16) * factor, _word(key, 24), *tail, start)[1]


def _of_blocks(key: bytes) -> int:
    """Takes 64 bytes at a time. The last block may overlap the one before it, and has a factor of its own."""
    x, y = 81 * _K2 + _word(key), 81 * _K1 + 113
    z, v, w = _fold_high(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    factor, weight = _K1, 1
    for start in range(0, len(key), 64):
        block = key[start : start + 64]
        if start + 64 >= len(key):
            block, factor, weight = key[-64:], _K1 + ((z & 0xFF) << 1), 9
            w = w[0] + (len(key) - 1) % 64, w[1]
            v = v[0] + w[0], v[1]
            w = w[0] + v[0], w[1]
        x = _rotate(x + y + v[0] + _word(block, 8), 37) * factor ^ w[1] * weight
        y = _rotate(y + v[1] + _word(block, 48), 42) * factor + v[0] * weight + _word(block, 40)
        z = _rotate(z + w[0], 33) * factor
        v, w = _absorb(block[:32], v[1] * factor, x + w[0]), _absorb(block[32:], z + w[1], y + _word(block, 16))
        x, z = z, x
    return _mix(_mix(v[0], w[0], factor) + _fold_high(y) * _K0 + z, _mix(v[1], w[1], factor) + x, factor)


def _absorb(half: bytes, a: int, b: int) -> tuple[int, int]:
    a, last = a + _word(half), _word(half, 24)
    total = a + _word(half, 8) + _word(half, 16)
    return (total + last) & _MASK, (_rotate(b + a + last, 21) + _rotate(total, 44) + a) & _MASK


def _mix(a: int, b: int, factor: int) -> int:
    return _fold_high((b ^ _fold_high((a ^ b) * factor)) * factor) * factor & _MASK


def _fold_high(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def _rotate(x: int, bits: int) -> int:
    x &= _MASK
    return (x >> bits | x << 64 - bits) & _MASK


def _word(data: bytes, start: int = 0) -> int:
    return int.from_bytes(data[start : start + 8], "little")
