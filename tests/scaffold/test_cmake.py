import pytest

from forgeline.errors import InputError
from forgeline.scaffold.cmake.interpreter import trace_calls
from forgeline.scaffold.cmake.syntax import read_commands


@pytest.fixture
def calls(write):
    def call(text, more=None):
        root = write({"CMakeLists.txt": text, **(more or {})})
        return trace_calls(root, {}, has_cuda=True, read=read_commands)

    return call


def messages(calls):
    return [(" ".join(call.arguments), call.certain) for call in calls if call.name == "message"]


def test_arguments_are_split_and_expanded_as_cmake_does(calls):
    text = r"""
        set(list a;b)  # message(no)
        set(name list)
        #[=[ message(no)
        ]=]
        MESSAGE (${list} "${list}" ${${name}} [[${list}]] "q\"\${" -DX="a b" ${undefined} ("é"))
    """
    expected = ("a", "b", "a;b", "a", "b", "${list}", 'q"${', '-DX="a b"', "(", "é", ")")
    assert calls(text)[-1].arguments == expected
    assert calls(text)[-1].place.line == 6


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ("UNIX AND NOT APPLE", True),
        ("WIN32 OR MSVC", False),
        ("on", True),
        ("${word}", False),
        ('"word"', False),
        ('word STREQUAL "cuda"', True),
        ('CMAKE_SYSTEM_NAME MATCHES "Windows|Darwin"', False),
        ("UNIX OR WIN32 AND APPLE", False),
        ("UNIX OR (WIN32 AND APPLE)", True),
        ("DEFINED word AND NOT DEFINED other", True),
        ("1.10 VERSION_GREATER 1.9.0", True),
        ("cuda IN_LIST word", True),
        ("EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/absent", False),
        ("CMAKE_VERSION VERSION_LESS 3.20", None),
        ("DEFINED ENV{HOME}", None),
        ("TARGET foo", None),
        ("TARGET foo AND WIN32", False),
        ("TARGET foo OR UNIX", True),
    ],
)
def test_conditions_are_true_false_or_unknown(calls, condition, truth):
    made = calls(f"set(word cuda)\nif({condition})\nmessage(yes)\nelse()\nmessage(no)\nendif()")
    expected = {True: [("yes", True)], False: [("no", True)], None: [("yes", False), ("no", False)]}
    assert messages(made) == expected[truth]


def test_folders_includes_routines_and_loops_are_followed(calls):
    text = """
        list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/cmake)
        include(Helpers)
        set(x top)
        add_subdirectory(sub)
        foreach(item IN LISTS from_sub)
          say(${item} ${x})
        endforeach()
    """
    more = {
        "cmake/Helpers.cmake": "include(Helpers)\nfunction(say a)\nmessage(${a}/${ARGN})\nendfunction()",
        "sub/CMakeLists.txt": "set(x sub)\nset(from_sub a b PARENT_SCOPE)\nreturn()\nmessage(no)",
    }
    assert messages(calls(text, more)) == [("a/top", True), ("b/top", True)]


def test_what_follows_a_possible_return_is_not_certain(calls):
    assert messages(calls("if(TARGET x)\nreturn()\nendif()\nmessage(maybe)")) == [("maybe", False)]


def test_recursion_and_growing_values_terminate(calls):
    text = "macro(again)\nagain()\nendmacro()\nagain()\nset(a xx)\n" + 'set(a "${a}${a}")\n' * 60
    assert messages(calls(text + "add_subdirectory(.)\nmessage(done)")) == [("done", True)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('project(a)\nmessage("open', 2, "quotation is never closed"),
        ("\n\nproject(a", 3, "never closed"),
        ("if(A)\n", 1, "no endif"),
        ("foreach(a b)\nendif()", 2, "no if"),
        ("project(a)\n<<<<<<< HEAD", 2, "expected a command"),
        ("if(A)\n" * 50, 41, "limit"),
    ],
)
def test_malformed_files_are_refused_with_their_line(calls, text, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        calls(text)
    assert raised.value.line == line
