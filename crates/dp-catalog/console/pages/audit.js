import { get, management, query } from "../app/api.js";
import { go, href } from "../app/navigation.js";
import { actions, linkButton } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/field.js";
import { form } from "../ui/form.js";
import { badge, code, empty, heading, muted, table, time } from "../ui/parts.js";

const PAGE = 50;

const ACTIONS = new Map([
  ["vend", "Credentials vended"],
  ["refuse", "Refused"],
  ["grant", "Granted"],
  ["revoke", "Revoked"],
  ["issue-token", "Token created"],
  ["revoke-token", "Token revoked"],
  ["set-owner", "Owner changed"],
  ["create", "Created"],
  ["alter", "Changed"],
  ["rename", "Renamed"],
  ["drop", "Dropped"],
  ["purge", "Purge requested"],
  ["purged", "Purge finished"],
  ["purge-failed", "Purge failed"],
]);

/** @param {Place} place */
export async function auditPage(place) {
  const { user, action, object, before } = Object.fromEntries(place.query);
  const filter = { user, action, object };
  /** @type {{records: AuditRecord[]}} */
  const { records } = await get(
    management("audit") + query({ ...filter, before, limit: `${PAGE + 1}` }),
  );
  const page = records.slice(0, PAGE);
  // Repeated events are written in batches, and so a little after later ones.
  const shown = page.toSorted((one, other) => Date.parse(other.time) - Date.parse(one.time));

  const filters = form(
    [
      field({ name: "user", label: "User", value: user, placeholder: "Anybody" }),
      field({ name: "action", label: "Event", value: action, options: [["", "All"], ...ACTIONS] }),
      field({
        name: "object",
        label: "Object",
        value: object,
        placeholder: "catalog.namespace.table",
      }),
    ],
    [{ label: "Filter", look: "", run: async (values) => go(href("audit", values)) }],
  );
  filters.className = "toolbar";
  return [
    heading("Audit", "Who was given which table's credentials, who was refused, and what changed."),
    filters,
    shown.length > 0
      ? table("Audit records", ["Time", "User", "Event", "Object", "Detail"], shown.map(row))
      : empty(
          "audit",
          "No records",
          "Nothing matches. A catalog or a namespace matches all in it.",
        ),
    actions(
      before && linkButton("Newest", href("audit", filter)),
      records.length > PAGE &&
        linkButton("Older", href("audit", { ...filter, before: `${page.at(-1)?.id}` })),
    ),
  ];
}

/** @param {AuditRecord} record */
function row({ time: at, user, action, object, access, expires, detail, count }) {
  const label = access ? `Vended: ${access}` : (ACTIONS.get(action) ?? action);
  return [
    time(at),
    user || muted("Unknown"),
    [
      badge(label, access ? "good" : action === "refuse" ? "bad" : "plain"),
      count > 1 && muted(` ×${count}`),
    ],
    code(object),
    [detail, expires && h("p", { class: "muted" }, "Valid until ", time(expires))],
  ];
}
