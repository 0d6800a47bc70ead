# What Doxygen reads in place of a header. Line numbers stay as they are.

# Otherwise a trailing comment also takes in the next member's comment, if that begins on the next line.
s,///< \(.*\),/**< \1 */,

# A comment's first paragraph is its summary. Its first sentence alone may only name a thread.
s,/\*\*\(<\?\) \([^@]\),/**\1 @brief \2,
/^\/\*\* @file$\|^ \* @ingroup /{
  n
  s/^ \* / * @brief /
}

# The namespace detail is no part of the interface. For any T but void, Stored<T> is T.
s/^ *friend .*detail::.*;$//
s/detail::Stored<T>/T/
