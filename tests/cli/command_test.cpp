#include <gmock/gmock.h>

#include "process.hpp"
#include "support/vectors.hpp"

namespace tickferry::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string some_key(64, 'a');
const Arguments plain{"--compression", "off", "--cipher", "none", "-"};

Arguments arguments_of(const std::string& command, const VectorCase& vector) {
  Arguments arguments{command, "--compression", std::string{to_string(vector.compression.algorithm)},
                      "--cipher", std::string{to_string(vector.cipher)}};
  if (vector.cipher != Cipher::none) arguments = with(arguments, {"--key", vector.key_hex});
  if (!vector.compression.id_byte) arguments.emplace_back("--no-id-byte");
  return arguments;
}

std::string utf16(const std::string& ascii, bool little) {
  std::string text = little ? "\xff\xfe" : "\xfe\xff";
  for (const char character : ascii) text += little ? std::string{character, 0} : std::string{0, character};
  return text;
}

TEST(Decode, PassesEveryVector) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  for (const VectorCase& vector : load_vectors()) {
    SCOPED_TRACE(vector.name);
    const Finished run = run_command(with(arguments_of("decode", vector), {vector.frames_file.string()}));
    EXPECT_TRUE(run.out == read_file(vector.packets_file));
    if (vector.expect == "ok") {
      EXPECT_EQ(run.status, 0) << run.err;
    } else {
      expect_refusal(run, 1, vector.expect + " at frame " + std::to_string(vector.good_frames + 1) + " ");
    }
  }
}

TEST(Encode, PassesEveryVector) {
  TICKFERRY_REQUIRE_SHARED("vectors");
  for (const VectorCase& vector : load_vectors()) {
    if (vector.expect != "ok") continue;
    SCOPED_TRACE(vector.name);
    const Finished run = run_command(
        with(arguments_of("encode", vector),
             {"--threshold", std::to_string(vector.compression.threshold), vector.packets_file.string()}));
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_TRUE(run_command(with(arguments_of("decode", vector), {"-"}), run.out).out ==
                read_file(vector.packets_file));
    const Compression algorithm = vector.compression.algorithm;
    if (algorithm == Compression::off || algorithm == Compression::none) {
      EXPECT_TRUE(run.out == read_file(vector.frames_file));
    } else if (vector.cipher == Cipher::none) {
      std::istringstream lines{run.out};
      for (const Bytes& frame : vector.frames) {
        std::string line;
        lines >> line;
        EXPECT_EQ(from_hex(line).at(1), frame.at(1));
      }
    }
  }
}

TEST(Decode, TakesHexAsPeoplePasteIt) {
  const std::string windows = "fe01ab\r\nfe02cdef0101\r\n";
  for (const std::string& text : std::vector<std::string>{
           "fe01ab\nfe02cdef0101", "FE01AB\nFe02cDeF0101\n", windows, "\xef\xbb\xbf" + windows,
           "fe01ab\rfe02cdef0101\r", "\n \n\tfe01ab  \n\n\nfe02cdef0101\n\n",
           "fe 01 ab\n0xfe 0x02 cdef\u00a00101", utf16(windows, true), utf16(windows, false),
           utf16("fe 01 ab\nfe02\xa0"
                 "cdef0101",
                 true)}) {
    const Finished run = run_command(with({"decode"}, plain), text);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, "ab\ncdef 01\n") << text;
  }
}

TEST(Decode, NotesAnEmptyInput) {
  for (const std::string& text : std::vector<std::string>{"", "\n", "\xef\xbb\xbf", utf16("", true),
                                                          utf16("", false), utf16("\r\n", true)}) {
    const Finished run = run_command(with({"decode"}, plain), text);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, "");
    EXPECT_THAT(run.err, HasSubstr("standard input is empty"));
  }
}

TEST(Decode, NamesTheLineOfAnythingElse) {
  for (const std::string& line : std::vector<std::string>{
           "fe01zz", "fe01a", "f e01ab", "0x", "# note", "fe,01,ab", "fe01\xa0", {'f', 'e', 0}}) {
    const Finished run = run_command(with({"decode"}, plain), "fe01ab\r\n\r\n" + line + "\r\nfe01ab\r\n");
    expect_refusal(run, 1, "line 3: ");
    EXPECT_EQ(run.out, "ab\n");
  }
  expect_refusal(run_command(with({"encode"}, plain), "01\n02 0g\n"), 1, "line 2: 'g' in column 5");
  expect_refusal(run_command(with({"decode"}, plain), "\nfe01ab\n\n00\n"), 1,
                 "frame 2 (standard input, line 4)");
}

TEST(Encode, ALineIsOneFrameHoweverManyPacketsItHas) {
  std::string line = "07";
  for (int packet = 1; packet < 20'000; ++packet) line += " 07";
  const Finished frames = run_command(with({"encode"}, plain), line);
  EXPECT_EQ(frames.out.size(), 2 + 20'000 * 4 + 1U);
  EXPECT_TRUE(run_command(with({"decode"}, plain), frames.out).out == line + "\n");
}

TEST(Encode, CompressesFromTheThreshold) {
  const Arguments deflate{"encode", "--compression", "deflate", "--cipher", "none", "-"};
  EXPECT_THAT(run_command(deflate, std::string(2 * 253, '0')).out, StartsWith("feff"));
  EXPECT_THAT(run_command(deflate, std::string(2 * 254, '0')).out, StartsWith("fe00"));
  EXPECT_THAT(run_command(with(deflate, {"--threshold", "0"}), std::string(2000, '0')).out,
              StartsWith("feff"));
  EXPECT_THAT(run_command(with(deflate, {"--threshold", "010"}), std::string(16, '0')).out,
              StartsWith("feff"));
  EXPECT_THAT(run_command(with(deflate, {"--threshold", "1"}), "07").out, StartsWith("fe00"));
  EXPECT_EQ(run_command(with(deflate, {"--threshold", "1", "--plain-if-larger"}), "07").out, "feff0107\n");
}

TEST(Codec, NativeKeysHaveADirection) {
  const Arguments native{"--format", "native", "--compression", "lz4", "--cipher",
                         "aes-gcm",  "--key",  some_key,        "-"};
  const std::string packets = "01 0203\n" + std::string(1000, '7') + "\n";
  const std::string down = run_command(with({"encode"}, native), packets).out;
  const std::string up = run_command(with({"encode", "--from", "client"}, native), packets).out;
  EXPECT_EQ(run_command(with({"decode", "--from", "server"}, native), down).out, packets);
  EXPECT_EQ(run_command(with({"decode", "--from", "client"}, native), up).out, packets);
  expect_refusal(run_command(with({"decode"}, native), up), 1, "bad_checksum at frame 1");
}

TEST(Command, BadUsageExitsWithTwoAndNamesTheMistake) {
  const Arguments encrypted{"decode", "--compression", "off", "--cipher", "bedrock-ctr", "-"};
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "Usage"},
      {{"dekode"}, "dekode"},
      {{"config"}, "subcommand"},
      {{"config", "check"}, "FILE"},
      {{"decode", "--cipher", "none", "-"}, "--compression"},
      {{"decode", "--compression", "zip", "--cipher", "none", "-"}, "zip"},
      {{"decode", "--compression", "lz4", "--cipher", "none", "-"}, "has no compression lz4"},
      {encrypted, "needs a key"},
      {with(encrypted, {"--key", "abcd"}), "64 hex digits"},
      {with(encrypted, {"--key", std::string(64, 'x')}), "not a hex digit"},
      {with(encrypted, {"--key", some_key, "--format", "native"}), "has no cipher bedrock-ctr"},
      {with({"encode", "--threshold", "-1"}, plain), "--threshold"},
      {{"demo", "--players", "0"}, "--players"},
      {{"demo", "--ticks", "1.5"}, "--ticks"},
      {{"demo", "--format", "custom"}, "--format"},
      {{"demo", "--port", "65536"}, "--port"},
      {{"demo", "--stall", "nan"}, "--stall"},
  };
  for (const auto& [arguments, message] : cases) {
    const Finished run = run_command(arguments);
    expect_refusal(run, 2, message);
    EXPECT_EQ(run.out, "");
  }
}

TEST(Command, ReportsFilesThatCannotBeReadOrWritten) {
  const ScratchFolder folder;
  const Arguments decode{"decode", "--compression", "off", "--cipher", "none"};
  expect_refusal(run_command(with(decode, {folder.path("absent")})), 1, "cannot open");
  expect_refusal(run_command(with(decode, {folder.path(".")})), 1, "cannot");
  if (!std::filesystem::exists("/dev/full")) GTEST_SKIP() << "no /dev/full";
  for (const Arguments& arguments : {with({"decode"}, plain), with({"encode"}, plain), Arguments{"--version"},
                                     Arguments{"config", "check", folder.write("empty.toml", "")}}) {
    expect_refusal(Process{arguments, "fe01ab\n", "/dev/full"}.finish(), 1, "cannot write");
  }
}

TEST(Command, PrintsItsVersion) {
  const Finished run = run_command({"--version"});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, "tickferry " TICKFERRY_VERSION "\n");
}

TEST(ConfigCheck, PrintsTomlThatChecksToItself) {
  const ScratchFolder folder;
  const Finished run =
      run_command({"config", "check", folder.write("a.toml", "[codec]\nformat = 'native'\n")});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("lz4"));
  EXPECT_EQ(run_command({"config", "check", folder.write("b.toml", run.out)}).out, run.out);
}

TEST(ConfigCheck, NamesEachProblem) {
  const ScratchFolder folder;
  const Finished run =
      run_command({"config", "check", folder.write("a.toml", "[network]\nthraeds = 2\nasync = 'soon'\n")});
  expect_refusal(run, 1, "thraeds");
  expect_refusal(run, 1, "network.async");
  EXPECT_EQ(run.out, "");
  expect_refusal(run_command({"config", "check", folder.path("absent.toml")}), 1, "absent.toml");
}

}  // namespace
}  // namespace tickferry::test
