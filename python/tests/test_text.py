import pickle
import random
import re
import unicodedata

import pytest

import whorl

name = whorl.text(8)


@whorl.circuit
def check(a: name, b: whorl.text(6)):
    folded = whorl.casefold(a)
    return {"folded": folded, "same": folded == b, "mail": whorl.matches(r"[a-zé]+@", folded)}


@pytest.mark.parametrize("pattern", [r"[a-z]+@", r"^\d{2}-\w", r"(?i)é.$", r"\bb\b", r"^(ab|é)*$", ""])
def test_matches_agree_with_re(pattern):
    @whorl.circuit
    def found(s: name):
        return whorl.matches(pattern, s)

    rng = random.Random(1)
    texts = ["".join(rng.choices(["ab", "b", "@", "42-", " ", "é", "É"], k=n % 4)) for n in range(150)]
    for text in texts:
        if len(text.encode()) <= 8:
            assert found.simulate(text) == bool(re.search(pattern, text)), text


def test_folding_agrees_with_python_on_letters_of_every_script():
    @whorl.circuit
    def fold(s: whorl.text(8)):
        return whorl.casefold(s)

    def is_checked(letter):
        folded = letter.casefold()
        has_case = unicodedata.category(letter) in ("Lu", "Ll") or folded != letter
        return has_case and len(folded) == 1 and len(folded.encode()) == len(letter.encode())

    letters = "".join(filter(is_checked, map(chr, range(1, 0x1F000))))
    assert len(letters) > 3000
    for start in range(0, len(letters), 13):
        assert fold.simulate(letters[start : start + 2]) == letters[start : start + 2].casefold()


def test_text_stays_text_through_ciphertexts_and_files(tmp_path):
    secret, server = whorl.keygen("toy", insecure=True)
    check.save(tmp_path / "check.circuit")
    secret.encrypt("JOÉ@x", name).save(tmp_path / "a.ct")
    a = whorl.Ciphertext.load(tmp_path / "a.ct")
    b = pickle.loads(pickle.dumps(secret.encrypt("joé@x", whorl.text(6))))
    expected = {"folded": "joé@x", "same": 1, "mail": 1}
    assert check.simulate("JOÉ@x", "joé@x") == expected
    assert secret.decrypt(whorl.load(tmp_path / "check.circuit").run(server, a, b)) == ("joé@x", 1, 1)
    a = server.attach(a)
    assert secret.decrypt(whorl.casefold(a, ascii=True)) == "joÉ@x"
    assert secret.decrypt(whorl.matches("^J", a) + whorl.matches("x$", a) + (a == "no")) == 2


def test_mistakes_are_named():
    def traced(body, type=name):
        body.__annotations__["s"] = type
        return lambda: whorl.circuit(body).simulate("" if type.is_text else 0)

    for call, cause in [
        (lambda: whorl.text(0), "from 1 to 4096"),
        (lambda: check.simulate("ééééa", ""), "9 bytes"),
        (lambda: check.simulate(7, ""), "needs a str"),
        (traced(lambda s: whorl.matches(s, "a")), "comes first"),
        (traced(lambda s: whorl.matches("(", s)), "unclosed group"),
        (traced(lambda s: whorl.matches(r"(a)\1", s)), "backreferences"),
        (traced(lambda s: whorl.matches("a", s), whorl.u8), "a number"),
        (traced(lambda s: whorl.matches(r"\w{9}@", s), whorl.text(4096)), "too large"),
        (traced(lambda s: s + s), "arithmetic"),
    ]:
        with pytest.raises(whorl.Error, match=cause):
            call()


def test_a_table_reads_and_writes_text_as_text(tmp_path, toy):
    secret, _ = toy
    (tmp_path / "in.csv").write_text('name,n\n123,123\n"a,b",2\n=1+1,3\n')
    table = whorl.table.encrypt(secret, {"name": whorl.text(8), "n": whorl.u8}, tmp_path / "in.csv")
    assert table.decrypt(secret) == {"name": ["123", "a,b", "=1+1"], "n": [123, 2, 3]}
    with open(tmp_path / "out.csv", "w") as file:
        table.to_csv(secret, file)
    assert (tmp_path / "out.csv").read_text() == 'name,n\n123,123\n"a,b",2\n\'=1+1,3\n'
