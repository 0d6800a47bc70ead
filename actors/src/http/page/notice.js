// Says in a corner how something that the reader asked for has ended.
/* exported notify */
"use strict";

const noticeSeconds = 10;
let noticeFading = 0;

/**
 * @param {"good" | "warning"} style
 * @param {Content} words None, to take the last notice away.
 */
function notify(style, ...words) {
  const notice = byId("notice");
  notice.className = `banner ${style}`;
  notice.replaceChildren(...words);
  clearTimeout(noticeFading);
  noticeFading = setTimeout(() => notice.replaceChildren(), noticeSeconds * 1000);
}
