"""Word lists for guessing a task's purpose from its name. Authors name tasks freely, so a match is only a hint."""

from evtui.model.sdk.returned import words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ROUND_WORDS = _words(
    "re retry rerun again attempt iteration round initial final first second before after red green baseline "
    "phase stage mode previous feedback status"
)
"""Words that may differ between two rounds of the same work, so comparisons of names ignore them."""
COUNTER_WORDS = _words("attempt attempts retry retries try")
"""Words in the name of an input that counts attempts."""
PART_WORDS = _words("index id number step part chunk batch phase page item")
GENERIC_TEST_WORDS = _words(
    "test tests tdd suite run all full check gate verify verification confirm fix make pass passing implement "
    "implementation refactor"
)
EXPECTED_FAILURE_WORDS = _words("red failing fail fails baseline reproduce repro write tdd")
RED_PHASE_WORDS = _words("red failing baseline reproduce repro")
RELEASE_WORDS = _words("ship deploy release publish merge push production")
TEST_RUN_WORDS = _words(
    "test tests pytest unittest jest vitest mocha rspec phpunit playwright cypress ctest tox"
)
CHECK_WORDS = _words("test tests check checks gate verify verification validate validation qa quality ci")
BUILD_WORDS = _words("build compile compiles compilation tsc typecheck")
REWORK_WORDS = _words(
    "revise revised revision rework reworked redo refine refined improve improved fix fixes fixed address amend "
    "amended adjust rewrite replan updated feedback"
)


def subject_of(name: str) -> frozenset[str]:
    """Returns the words of a name, without those that change from one round to the next."""
    return frozenset(words_of(name)) - ROUND_WORDS


def has_word(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of(name))
