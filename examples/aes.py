"""AES-128 with its key expansion, on an encrypted key and an encrypted block. The S-box is a table."""

import whorl
from whorl import u8


def doubled(byte: int) -> int:
    """Twice a clear byte, in AES's field."""
    return (byte << 1) ^ (0x11B if byte & 0x80 else 0)


def make_sbox() -> list[int]:
    """Each byte's inverse in the field, and then an affine map (FIPS-197, section 5.1.1)."""
    powers = [1]
    while len(powers) < 255:
        powers.append(powers[-1] ^ doubled(powers[-1]))
    inverses = {power: powers[-exponent] for exponent, power in enumerate(powers)}
    sbox = []
    for byte in range(256):
        twice_over = inverses.get(byte, 0) * 0x101
        entry = 0x63
        for shift in range(4, 9):
            entry ^= twice_over >> shift & 0xFF
        sbox.append(entry)
    return sbox


SBOX = make_sbox()
# More fields cost a lookup next to nothing, so the table also holds the multiples that MixColumns needs.
MULTIPLES = [(entry, doubled(entry), doubled(entry) ^ entry) for entry in SBOX]


def next_round_key(key: list, constant: int) -> list:
    word = [whorl.lookup(SBOX, key[place], u8) for place in (13, 14, 15, 12)]
    word[0] ^= constant
    following = []
    for place, byte in enumerate(key):
        word[place % 4] ^= byte
        following.append(word[place % 4])
    return following


def shift_rows(state: list) -> list:
    return [state[(place + 4 * (place % 4)) % 16] for place in range(16)]


def substitute_and_mix(column: list) -> list:
    once, twice, thrice = zip(*(whorl.lookup(MULTIPLES, byte, u8) for byte in column), strict=True)
    return [twice[row] ^ thrice[row - 3] ^ once[row - 2] ^ once[row - 1] for row in range(4)]


def xor(left: list, right: list) -> list:
    return [a ^ b for a, b in zip(left, right, strict=True)]


@whorl.circuit
def aes(key: u8[16], block: u8[16]) -> u8[16]:
    state, constant = xor(block, key), 1
    for number in range(1, 11):
        state = shift_rows(state)
        if number < 10:
            state = [byte for first in (0, 4, 8, 12) for byte in substitute_and_mix(state[first : first + 4])]
        else:
            state = [whorl.lookup(SBOX, byte, u8) for byte in state]
        key, constant = next_round_key(key, constant), doubled(constant)
        state = xor(state, key)
    return state


if __name__ == "__main__":
    # The example of FIPS-197, appendix C.1.
    key, block = list(range(16)), list(bytes.fromhex("00112233445566778899aabbccddeeff"))
    secret, server = whorl.keygen()
    result = aes.run(server, aes.encrypt(secret, key, block))
    print(f"{bytes(secret.decrypt(result)).hex()}, at {aes.stats.bootstraps} bootstraps")
