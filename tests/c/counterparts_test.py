"""That counterparts.py sees what it should, and can fail."""
import unittest
from dataclasses import replace

from counterparts import Project
from public_calls import public_calls


class TheCheck(unittest.TestCase):
    def problems(self, **changes):
        return "\n".join(replace(Project(), **changes).check())

    def test_reads_each_kind_of_declaration(self):
        found = public_calls("""
            #define HIDDEN(x) \\
              void macro();
            namespace tickferry { namespace detail { void inner(); }
            template <class T, class U = std::pair<int, T>> class [[nodiscard]] Box final : public Base<T> {
              void secret();
             public:
              Box() = default;  Box(const Box&);  Box(Box&& other) noexcept;  ~Box();  Box& operator=(Box);
              explicit Box(int size) : size_{size}, other_(size) { helper(); }
              std::function<void(int)> field{};  int limit = max(1, 2'000 << 3);  void (*pointer)(int);
              // void commented();
              [[nodiscard]] std::vector<int> all(Options options = {.a = "}"}) const { if (a < b) { c(); } }
              template <class F> auto then(F f) -> decltype(f()) requires(sizeof(F) > 1);
              auto operator co_await() &&;  bool operator<(const Box&) const;  void gone() = delete;
              struct Part { static int count(); };
              /// @private
              void own();
             private:
              struct State { void hidden(); };
            };
            enum class Kind : int { a = f(1) };  using Call = void(int);  std::string to_string(Kind kind);
            namespace bedrock { inline void kick() {} } }""")
        self.assertEqual(list(found), ["Box::Box", "Box::all", "Box::then", "Box::operator co_await",
                                       "Box::Part::count", "to_string(Kind)", "bedrock::kick"])

    def test_fails_for_a_new_call_until_it_is_bound_or_listed(self):
        now = Project()
        grown = now.headers["group.hpp"].replace("public:", "public: void mix();")
        headers = {**now.headers, "group.hpp": grown}
        self.assertRegex(self.problems(headers=headers), 'Group::mix has no counterpart.*"Only in C')
        c = now.c + "TICKFERRY_API int tickferry_group_mix(void);"
        self.assertRegex(self.problems(headers=headers, c=c), 'Group::mix has no counterpart.*"Not in Rust')
        self.assertNotIn("mix", self.problems(headers=headers, c=c, rust=now.rust + "tickferry_group_mix()"))
        manual = now.manual.replace("| `Chain`", "| `Group::mix()`, `Chain`")
        self.assertNotIn("mix", self.problems(headers=headers, manual=manual))

    def test_fails_for_what_is_out_of_date(self):
        now = Project()
        for entry in ("Group::send", "Group", "group.hpp", "Group::gone"):
            manual = now.manual.replace("| `Chain`", f"| `{entry}`, `Chain`")
            self.assertIn(f"names {entry}, which is gone or has a counterpart", self.problems(manual=manual))
        problems = self.problems(table=now.table + "Group::gone tickferry_now\nGroup::add tickferry_gone\n")
        self.assertRegex(problems, "Group::gone, which C\\+\\+ .*\n.*tickferry_gone, which C does not")
