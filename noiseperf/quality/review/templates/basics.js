// The page's scripts are joined into one module, in the order that page.html gives.
const $ = (selector) => document.querySelector(selector);
const TAGGING = document.body.dataset.task === "tagging";
const LEAD = "lead" in document.body.dataset; // the one reviewer, or a team's lead
const SCORING = "scoring" in document.body.dataset; // it ends with scores, not a repair
const TOKEN = new URLSearchParams(location.search).get("token");
const STOPPED = `The review has stopped, and what you saved is kept. ${LEAD ? "Run the same command, and open the address that it prints." : "This page goes on once it is started again."}`;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const number = (value) => value.toLocaleString("en");
const address = (path, query = {}) => `${path}?${new URLSearchParams({ ...query, token: TOKEN })}`;

// Strings become text nodes, so a corpus's text is never read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

// With a body it is a POST. An answer of 409 is no failure: it holds the item as it now is.
async function ask(path, { body, query } = {}) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path, query), body ? post : {}).catch(() => null);
  if (!response || response.status > 501) throw new Error(STOPPED); // a proxy answers 502 to 504
  if (!response.ok && response.status !== 409) throw new Error(await response.text());
  return { ...(await response.json()), outdated: response.status === 409 };
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\uff00-\uffef]/u;

// By most of the letters: the first, which dir="auto" goes by, may be that of a foreign name.
function direction(text) {
  const letters = text.slice(0, 2000).match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length > letters.length ? "rtl" : "ltr";
}

function gapBefore(tokens, at) {
  const unspaced = (token) => UNSPACED.test(token);
  return at === 0 || (unspaced(tokens[at - 1]) && unspaced(tokens[at])) ? "" : " ";
}

const joined = (tokens) => tokens.map((token, at) => gapBefore(tokens, at) + token).join("");

function setText(target, text) {
  Object.assign(target, { textContent: text, dir: direction(text) });
}
