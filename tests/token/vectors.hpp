#pragma once
// Made with Python's hmac and cryptography. Each claims {"sub":"ada","aud":"eu1","exp":2000,"jti":"1"}.

namespace tickferry::test {

inline constexpr const char* es256_public_key = R"(-----BEGIN PUBLIC KEY-----
MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE5sqQXbeHfu+V3z343yCtc34fTeQq
CMnsxPUS4SZTgDXB309BgYOz7TTaTjl50m3cisFZFCUn3vsoSbJeXTYThg==
-----END PUBLIC KEY-----
)";
inline constexpr const char* es256_token =
    "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhZGEiLCJhdWQiOiJldTEiLCJleHAiOjIwMDAsImp0aSI6IjEifQ.b5Hsj8"
    "VowJOR1trhCF9E62Xjbpkep4wFfser9OAA7GciQqtTC7Sm4Az8X4_732H9VuGMdOZNOzLYn5fHAHoVEA";
inline constexpr const char* es256_token_of_another_key =
    "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhZGEiLCJhdWQiOiJldTEiLCJleHAiOjIwMDAsImp0aSI6IjEifQ.YH9F5A"
    "bO4aJ8HTmGepTKHdghUAlTHlV-dEMwU79KTlEu_N-00dYv_5DAu3zu6FrUDEAAe2T0jGQJBHjnxKs7cA";
/// Signed with `token_secret`.
inline constexpr const char* hs256_token =
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEiLCJhdWQiOiJldTEiLCJleHAiOjIwMDAsImp0aSI6IjEifQ.jCOlex"
    "HG_5TuQBJKN2FzxKYLdNORyLKV7m08veuKx-I";

}  // namespace tickferry::test
