// The shop's own script. It asks for the data of the address that it is at, and builds the page.
const element = (tag, attributes, ...children) => {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat());
  return made;
};
const text = (tag, content, className = "") => element(tag, { class: className }, content);
const pounds = new Intl.NumberFormat("en-GB", { style: "currency", currency: "GBP" });
const photo = (sku, size) =>
  element("img", { src: `/media/photo.png?${sku}-${size}`, width: size, height: size, alt: "" });

const card = ({ sku, title, price, url }) =>
  text("article", [
    photo(sku, 240),
    text("h3", element("a", { href: url }, title)),
    text("span", pounds.format(price), "card-price"),
  ], "card");

const listing = ({ products, next }) => [
  text("h1", "All products"),
  text("section", products.map(card), "results"),
  text("nav", next ? element("a", { class: "next", href: next }, "Next") : "", "pager"),
];

const product = ({ sku, title, price, tags, description, details, reviews, related }) => [
  photo(sku, 800),
  text("h1", title),
  text("p", pounds.format(price), "price"),
  text("p", ["Product code: ", text("span", sku, "sku")]),
  text("ul", tags.map(tag => text("li", tag)), "tags"),
  text("section", description.map(each => text("p", each)), "description"),
  text("table", details.map(([name, value]) => text("tr", [text("th", name), text("td", value)]))),
  text("section", reviews.map(each => text("article", [text("h4", each.title), text("p", each.text)]))),
  text("section", related.map(card), "related"),
];

const menu = links =>
  text("ul", links.map(each => text("li", element("a", { href: `/${each}/` }, each))), "menu");

(async () => {
  document.querySelector("header").append(menu(vendor.departments));
  document.querySelector("footer").append(menu(vendor.help));
  const data = await (await fetch(`/api${location.pathname.replace(".html", ".json")}`)).json();
  document.title = `${data.title ?? "All products"} | Harbour Stores`;
  document.querySelector("main").append(...(data.products ? listing : product)(data));
  localStorage.setItem("last-viewed", location.pathname);
  document.cookie = "visited=1; path=/";
})();
