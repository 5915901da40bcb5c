import pytest

from scopeguard._compiler.limits import MAX_CHARACTERS, MAX_DEPTH
from tests.modes import load, lower, scopeguard

HEAD = "import io\nfrom scopeguard import region, scoped\n"


def chain_of_terms(count):
    return f"return {' + '.join(['x'] * count)}"


def chain_of_branches(count):
    rest = "".join(f"\n        elif x == {-n}: return 0" for n in range(2, count))
    return f"if x == 0: return 0{rest}\n        return {count}"


def module_around(body):
    return f"{HEAD}@region\ndef f(x):\n    with scoped(io.StringIO()):\n        {body}\n"


@pytest.mark.parametrize("chain", [chain_of_terms, chain_of_branches])
@pytest.mark.slow
def test_a_tree_near_the_depth_limit_is_lowered(chain, lowered_mode):
    count = MAX_DEPTH - 10
    module = load(module_around(chain(count)), lowered_mode, watch=True)
    assert module.f(1) == count
    lowered = {each.kind for each in module.__translation__.decisions if each.lowered}
    assert lowered >= {"region", "scope"}


@pytest.mark.parametrize("chain", [chain_of_terms, chain_of_branches])
@pytest.mark.parametrize("count", [MAX_DEPTH + 1, 100_000])
def test_a_deeper_tree_gets_one_line_and_no_crash(chain, count, tmp_path):
    text = module_around(chain(count))
    (tmp_path / "deep.py").write_text(text)
    result = scopeguard("rewrite", "deep.py", cwd=tmp_path)
    assert result.returncode in (1, 2)
    assert result.stderr.startswith("scopeguard: deep.py") and "deep" in result.stderr[20:]
    assert (tmp_path / "deep.py").read_text() == text


def test_a_huge_watched_file_is_declined_without_being_parsed():
    assert "characters" in lower("(" * (MAX_CHARACTERS + 1), watch=True).declined


@pytest.mark.slow
def test_a_huge_file_is_only_declined_if_it_imports_scopeguard():
    padding = "# scopeguard" + " " * MAX_CHARACTERS
    assert "characters" in lower(HEAD + padding).declined
    assert not lower(padding).declined


def test_scopes_near_the_block_limit_still_run(mode):
    depth = 17
    nest = "".join(f"{' ' * n} with scoped(Resource(), ended.append):\n" for n in range(depth))
    text = f"{HEAD}ended = []\nclass Resource: pass\ndef f():\n{nest}{' ' * depth} pass\nf()\n"
    assert len(load(text, mode).ended) == depth


def test_indentation_near_the_tokenizers_limit_is_declined():
    nest = "".join(f"{' ' * n} if x:\n" for n in range(98))
    text = f"{HEAD}@region\ndef f(x):\n{nest}{' ' * 98} return 1\n"
    (decision,) = lower(text).decisions
    assert not decision.lowered and "indentation" in decision.reason
