export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export const parsePage = (html) => new DOMParser().parseFromString(html, "text/html");
