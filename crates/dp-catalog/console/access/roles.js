// The tab Roles: all of them, or the grants of one.

import { get, management, namesOf, send } from "../app/api.js";
import { go, href } from "../app/navigation.js";
import { actions, button } from "../ui/buttons.js";
import { removal } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { badge, card, code, muted, table, trail } from "../ui/parts.js";
import { addButton } from "./create.js";
import { openGrantForm, setPrivileges } from "./grant-form.js";

/** @param {string} role */
const address = (role) => href("access/roles", { role });

/** @param {Place} place */
export async function rolesTab(place) {
  const name = place.query.get("role");
  return name ? oneRole(name) : allRoles();
}

async function allRoles() {
  const rows = (await namesOf("roles")).map((name) => [
    h("a", { class: "name", href: address(name) }, name),
    actions(
      removal({
        verb: "Delete",
        object: `the role ${name}`,
        consequence: "Every user and group that holds it loses its privileges.",
        run: () => send("DELETE", management("roles", name)),
      }),
    ),
  ]);
  return card(
    {
      title: "Roles",
      description: "Open a role to see and change its grants.",
      buttons: addButton("role", (name) => go(address(name))),
    },
    rows.length > 0 ? table("Roles", ["Name", ""], rows) : muted("There are none yet."),
  );
}

/** @param {string} name */
async function oneRole(name) {
  /** @type {{role: Role}} */
  const { role } = await get(management("roles", name));
  const rows = role.securableObjects.flatMap((object) =>
    object.privileges.map((privilege) => [
      code(privilege.name.toUpperCase()),
      privilege.condition === "deny" ? badge("Deny", "bad") : badge("Allow", "good"),
      [`${object.type} `, code(object.fullName)],
      actions(
        removal({
          verb: "Revoke",
          object: `${privilege.name.toUpperCase()} on ${object.fullName}`,
          consequence: "It takes effect on the next request of each holder of the role.",
          run: () => setPrivileges("revoke", name, object, [privilege]),
        }),
      ),
    ]),
  );
  return [
    trail([["All roles", href("access/roles")]], name),
    card(
      {
        title: `Grants of ${name}`,
        description:
          "A grant holds for all below its object. Deny beats allow, but does not bind an owner. It also stays with the name until it is revoked.",
        buttons: button("Grant privileges", () => openGrantForm(name), {
          look: "primary",
          icon: "plus",
        }),
      },
      rows.length > 0
        ? table("Grants", ["Privilege", "Effect", "On", ""], rows)
        : muted("There are none yet."),
    ),
  ];
}
