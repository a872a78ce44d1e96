// Slack's two kinds of formatted text, mrkdwn and rich text, as DOM nodes.

import { h } from "./dom.js";
import { go, person, store } from "./store.js";

// prettier-ignore
const EMOJI = new Map(Object.entries({
  eyes: "👀", white_check_mark: "✅", heavy_check_mark: "✔️", x: "❌", warning: "⚠️", no_entry: "⛔", no_entry_sign: "🚫",
  hourglass: "⌛", hourglass_flowing_sand: "⏳", stopwatch: "⏱️", alarm_clock: "⏰", clock3: "🕒", calendar: "📆",
  lock: "🔒", unlock: "🔓", key: "🔑", shield: "🛡️", mag: "🔍", gear: "⚙️", wrench: "🔧", hammer_and_wrench: "🛠️",
  pencil2: "✏️", memo: "📝", link: "🔗", paperclip: "📎", page_facing_up: "📄", clipboard: "📋", package: "📦",
  question: "❓", grey_question: "❔", exclamation: "❗", information_source: "ℹ️", bulb: "💡", bell: "🔔",
  rotating_light: "🚨", fire: "🔥", octagonal_sign: "🛑", black_square_for_stop: "⏹️", double_vertical_bar: "⏸️",
  snowflake: "❄️", ice_cube: "🧊", raised_hand: "✋", wave: "👋", "+1": "👍", thumbsup: "👍", "-1": "👎", thumbsdown: "👎",
  tada: "🎉", rocket: "🚀", robot_face: "🤖", thinking_face: "🤔", speech_balloon: "💬", wastebasket: "🗑️",
  arrows_counterclockwise: "🔄", repeat: "🔁", arrow_right: "➡️", leftwards_arrow_with_hook: "↩️", zap: "⚡",
  red_circle: "🔴", large_green_circle: "🟢", large_yellow_circle: "🟡", large_blue_circle: "🔵", white_circle: "⚪",
}));
const STYLE_TAGS = { code: "code", bold: "strong", italic: "em", strike: "s", underline: "u" };
const MARK_TAGS = { "*": "strong", _: "em", "~": "s" };
const HOLE = "\ufffc"; // stands for a finished node while the marks around it are matched
const ATOM = /`([^`\n]+)`|<([^<>\n]+)>|(https?:\/\/[^\s<>]*[^\s<>.,;:!?)*_~])|:([a-z0-9_+-]{1,40}):|\ufffc/g;
const MARKED = /(?<![\p{L}\p{N}])([*_~])(?!\s|\1)(.{1,1000}?)(?<!\s)\1(?![\p{L}\p{N}])/gu;
const QUOTE = /^(?:>|&gt;) ?/;

export const emoji = (name) => EMOJI.get(name) ?? `:${name}:`;
export const isWebAddress = (url) => /^https?:\/\//i.test(url);
const unescape = (text) => text.replace(/&(lt|gt|amp);/g, (_, name) => ({ lt: "<", gt: ">", amp: "&" })[name]);

/** The pieces of `text`: each match through `matched`, and what lies between through `between`. */
function pieces(text, pattern, matched, between = (rest) => rest) {
  const found = [];
  let from = 0;
  for (const match of text.matchAll(pattern)) {
    found.push(between(text.slice(from, match.index)), matched(match));
    from = match.index + match[0].length;
  }
  return [...found, between(text.slice(from))];
}

function link(url, label) {
  if (!isWebAddress(url)) return label || url;
  const permalink = url.startsWith(`${location.origin}/`) && url.match(/\/archives\/(\w+)\/p(\d+)(\d{6})(?:\?thread_ts=([\d.]+))?/);
  const openThread = (event) => {
    event.preventDefault();
    go({ channel: permalink[1], thread: permalink[4] ?? `${permalink[2]}.${permalink[3]}` });
  };
  return h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer", onclick: permalink && openThread }, label || url);
}

const mention = (label, mine) => h(mine ? "span.mention.mine" : "span.mention", null, label);
const nameIn = (list, id) => list.find((each) => each.id === id)?.name;
const user = (id) => mention(`@${person(id)?.name ?? id}`, id === store.state.me);
const group = (id) => mention(`@${nameIn(store.state.groups, id) ?? id}`);
const channel = (id, label) => mention(`#${nameIn(store.state.channels, id) ?? label ?? "private channel"}`);
const broadcast = (range) => mention(`@${range}`, true);

function date(seconds, format, fallback) {
  const when = new Date(seconds * 1000);
  if (Number.isNaN(when.getTime())) return fallback;
  const show = (options) => when.toLocaleString(undefined, options);
  const relative = new Intl.RelativeTimeFormat(undefined, { numeric: "auto" });
  const days = Math.round((new Date(when).setHours(0, 0, 0, 0) - new Date().setHours(0, 0, 0, 0)) / 864e5);
  const elapsed = (when - Date.now()) / 1000;
  const [unit, size] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, each]) => Math.abs(elapsed) >= each) ?? ["second", 1];
  const parts = {
    date_num: when.toLocaleDateString("sv"),
    date: show({ dateStyle: "long" }),
    date_short: show({ dateStyle: "medium" }),
    date_long: show({ dateStyle: "full" }),
    time: show({ timeStyle: "short" }),
    time_secs: show({ timeStyle: "medium" }),
    ago: relative.format(Math.round(elapsed / size), unit),
  };
  const text = format.replace(/\{(date_num|date|date_short|date_long|time|time_secs|ago)(_pretty)?\}/g, (_, name, pretty) =>
    pretty && Math.abs(days) <= 1 ? relative.format(days, "day") : parts[name],
  );
  return h("time", { datetime: when.toISOString() }, text);
}

function token(inside) {
  const [, target, label] = unescape(inside).match(/^([^|]*)(?:\|(.*))?$/s);
  const [kind, first, second = ""] = target.split("^");
  if (target.startsWith("@")) return user(target.slice(1));
  if (target.startsWith("#")) return channel(target.slice(1), label);
  if (kind === "!subteam") return group(first);
  if (kind === "!date") return date(Number(first), second, label);
  if (["!here", "!channel", "!everyone"].includes(kind)) return broadcast(kind.slice(1));
  return /^[a-z]+:/i.test(target) ? link(target, label) : `<${unescape(inside)}>`;
}

// Slack expands <…> even inside code.
const literal = (text) => pieces(text, /<([^<>\n]+)>/g, (match) => token(match[1]), unescape);

function inline(text) {
  const atoms = [];
  const holed = text.replace(ATOM, (whole, code, inside, url, name) => {
    if (code) atoms.push(h("code", null, literal(code)));
    else if (inside) atoms.push(token(inside));
    else if (url) atoms.push(link(unescape(url)));
    else if (name && !EMOJI.has(name)) return whole;
    else atoms.push(name ? emoji(name) : whole);
    return HOLE;
  });
  let next = 0;
  const filled = (plain) => pieces(plain, /\ufffc/g, () => atoms[next++], unescape);
  const marked = (part) => pieces(part, MARKED, (match) => h(MARK_TAGS[match[1]], null, marked(match[2])), filled);
  return marked(holed);
}

function paragraphs(text) {
  const runs = [];
  for (const line of text.replace(/^\n|\n$/g, "").split("\n")) {
    const tag = QUOTE.test(line) ? "blockquote" : "div";
    if (runs.at(-1)?.tag !== tag) runs.push({ tag, lines: [] });
    runs.at(-1).lines.push(line.replace(QUOTE, ""));
  }
  return runs.map(({ tag, lines }) => h(tag, null, inline(lines.join("\n"))));
}

export function mrkdwn(text) {
  const fenced = (match) => h("pre", null, literal(match[1].replace(/^\n|\n$/g, "")));
  return h("div.text", null, pieces(text, /```(.+?)```/gs, fenced, (rest) => rest && paragraphs(rest)));
}

export function plain({ text, emoji: withEmoji = true }) {
  return unescape(withEmoji ? text.replace(/:([a-z0-9_+-]{1,40}):/g, (_, name) => emoji(name)) : text);
}

export const textObject = (object) => (object.type === "mrkdwn" ? mrkdwn(object.text) : h("div.text", null, plain(object)));

const SPANS = {
  text: (span) => span.text,
  link: (span) => link(span.url, span.text),
  user: (span) => user(span.user_id),
  usergroup: (span) => group(span.usergroup_id),
  channel: (span) => channel(span.channel_id),
  broadcast: (span) => broadcast(span.range),
  emoji: (span) => emoji(span.name),
  date: (span) => date(span.timestamp, span.format, span.fallback),
};

const spans = ({ elements }) =>
  elements.map((span) =>
    Object.entries(STYLE_TAGS).reduce((node, [style, tag]) => (span.style?.[style] ? h(tag, null, node) : node), SPANS[span.type](span)),
  );

function list({ style, elements, indent = 0, offset = 0, border }) {
  const node = h(style === "ordered" ? "ol" : "ul", { start: offset + 1 }, elements.map((item) => h("li", null, spans(item))));
  node.style.marginLeft = `${indent * 1.5}em`;
  node.style.listStyleType = (style === "ordered" ? ["decimal", "lower-alpha", "lower-roman"] : ["disc", "circle", "square"])[indent % 3];
  return border ? h("blockquote", null, node) : node;
}

const RICH_TAGS = { rich_text_section: "div", rich_text_quote: "blockquote", rich_text_preformatted: "pre" };

export const richText = (block) =>
  h("div.text", null, block.elements.map((part) => (part.type === "rich_text_list" ? list(part) : h(RICH_TAGS[part.type], null, spans(part)))));
