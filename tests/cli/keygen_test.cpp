#include <gmock/gmock.h>

#include "process.hpp"
#include "support/utf16.hpp"
#include "tickferry/identity.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Alice's keys in RFC 7748, section 6.1.
const std::string known_secret = "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
const std::string known_public = "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a";
const std::string known_identity = "tickferry-identity-1:" + known_secret;

Finished show_identity(const std::string& text) {
  const ScratchFolder folder;
  return run_command({"keygen", "--show", folder.write("server.key", text)});
}

TEST(Keygen, MakesANewIdentityEachTimeAndPrintsOnlyItsPublicKey) {
  const ScratchFolder folder;
  const std::string file = folder.path("Zoë's server.key");
  const Finished made = run_command({"keygen", file});
  ASSERT_EQ(made.status, 0) << made.err;
  const Identity identity = Identity::load(std::u8string{file.begin(), file.end()});
  EXPECT_EQ(made.out, identity.public_key().to_string() + '\n');
  EXPECT_THAT(made.err, HasSubstr("[handshake]"));
  EXPECT_THAT(made.err, Not(HasSubstr(identity.to_secret_text().substr(21, 16))));
  EXPECT_EQ(run_command({"keygen", "--show", file}).out, made.out);
  EXPECT_NE(PublicKey::parse(run_command({"keygen", folder.path("other.key")}).out), identity.public_key());
}

TEST(Keygen, ReplacesNothing) {
  const ScratchFolder folder;
  for (const std::string& content : {known_identity, std::string{}}) {
    const std::string file = folder.write("server.key", content);
    const Finished run = run_command({"keygen", file});
    expect_refusal(run, 1, "server.key exists");
    EXPECT_EQ(run.out, "");
    EXPECT_EQ(read_file(file), content);
  }
}

TEST(Keygen, NamesBadPathsAndBadUsage) {
  const ScratchFolder folder;
  expect_refusal(run_command({"keygen", folder.path("absent/server.key")}), 1, "cannot create");
  expect_refusal(run_command({"keygen", "--show", folder.path("absent.key")}), 1, "cannot open");
  EXPECT_FALSE(std::filesystem::exists(folder.path("absent.key")));
  expect_refusal(run_command({"keygen"}), 2, "FILE");
  expect_refusal(run_command({"keygen", "--show", "-"}), 2, "name a file");
  const Finished pasted = run_command({"keygen", "--show", known_identity});
  expect_refusal(pasted, 2, "name its file");
  EXPECT_THAT(pasted.err, Not(HasSubstr(known_secret)));
}

TEST(Keygen, ShowsAFileAsEditorsSaveIt) {
  for (const std::string& text :
       {known_identity, known_identity + "\r\n", "\xef\xbb\xbf" + known_identity,
        "\n  " + known_identity + " \t\n\n", saved_as_utf16(known_identity + "\r\n")}) {
    const Finished run = show_identity(text);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, known_public + '\n');
  }
}

TEST(Keygen, NamesWhatIsWrongWithAFileAndQuotesNoneOfIt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not an identity"},
      {known_secret, "looks like a public key"},
      {known_identity.substr(0, 80), "damaged"},
      {"tickferry-identity-3:" + known_secret, "version"},
      {known_identity + "\xe9", "UTF-8"},
  };
  for (const auto& [text, message] : cases) {
    const Finished run = show_identity(text);
    expect_refusal(run, 1, message);
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, Not(HasSubstr(known_secret.substr(0, 8))));
  }
}

#ifdef __linux__  // modes, links and a shell's limits
/// Runs `keygen FILE` after a shell's `setting`. `out` is the first line that it prints.
Finished keygen_after(const std::string& setting, const std::string& file) {
  Child shell{{"/bin/sh", "-c", setting + R"(; exec "$0" keygen "$1" 2>&1)", command_path, file}, {}};
  eventually([&] { return shell.status().has_value(); });
  return {shell.status().value_or(-1), shell.read_line(), ""};
}

TEST(Keygen, OnlyTheOwnerCanReadTheFileWhateverTheUmask) {
  using std::filesystem::perms;
  const ScratchFolder folder;
  ASSERT_EQ(keygen_after("umask 0", folder.path("key")).status, 0);
  EXPECT_EQ(std::filesystem::status(folder.path("key")).permissions(),
            perms::owner_read | perms::owner_write);
}

TEST(Keygen, AFailedWriteLeavesNoFile) {
  const ScratchFolder folder;
  // With a folder for temporary files, ThreadSanitizer would die of the limit before main().
  const Finished run = keygen_after("export TMPDIR=/nonexistent; ulimit -f 0", folder.path("key"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr("cannot create"));
  EXPECT_FALSE(std::filesystem::exists(folder.path("key")));
}

TEST(Keygen, FollowsNoLink) {
  const ScratchFolder folder;
  std::filesystem::create_symlink(folder.path("elsewhere"), folder.path("key"));
  expect_refusal(run_command({"keygen", folder.path("key")}), 1, "exists");
  EXPECT_FALSE(std::filesystem::exists(folder.path("elsewhere")));
}
#endif

}  // namespace
}  // namespace tickferry::test
