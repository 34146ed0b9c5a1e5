import type { Draft } from "./draft.ts";

export type Example = [request: string, reply: Draft];

// No host has these capabilities, so a model that copies an example makes a plan that cannot run.
export const exampleCapabilities = `- sky/forecast {city: string} -> {celsius: number}: Get the forecast for a city.
- wiki/add_space {name: string}: Add an empty space for pages.
- wiki/get_page {page: string}: Get the text of a page.
- wiki/index {space: string}: List the pages of a space.
- wiki/put_page {page: string, body: string}: Set the text of a page.`;

export const examples: Example[] = [
  [
    "What's on the page Team/Rota?",
    { asked: "get the page Team/Rota", steps: [{ id: "page", call: "wiki/get_page", with: { page: "Team/Rota" } }] },
  ],
  [
    "Keep the forecast for Lima on the page Trip",
    {
      asked: "get the forecast for Lima, then put it on the page Trip",
      steps: [
        { id: "lima", call: "sky/forecast", with: { city: "Lima" } },
        { id: "put", call: "wiki/put_page", with: { page: "Trip", body: "${{ steps.lima.text }}" } },
      ],
    },
  ],
  [
    "Text the page Team/Rota to Kim's phone",
    { asked: "send a text message", decline: "No capability can send a text message." },
  ],
  [
    'Start a space called Garden, with a page Roses in it that says "Prune in March"',
    {
      asked: "add the space Garden, then put the page Garden/Roses",
      steps: [
        { id: "space", call: "wiki/add_space", with: { name: "Garden" } },
        { id: "put", call: "wiki/put_page", with: { page: "Garden/Roses", body: "Prune in March" } },
      ],
    },
  ],
  ["Update that page", { asked: "change a page that is not named", question: "Which page, and what should it say?" }],
  [
    "If Oslo is below 0, translate every page of the space Ski into French",
    {
      asked: "get the forecast for Oslo, then list, get and translate the pages of Ski",
      steps: [
        { id: "oslo", call: "sky/forecast", with: { city: "Oslo" } },
        { id: "index", call: "wiki/index", with: { space: "Ski" }, if: "steps.oslo.output.celsius < 0" },
        {
          id: "names",
          call: "host/extract",
          with: {
            text: "${{ steps.index.text }}",
            schema: { type: "array", items: { type: "string" } },
            instructions: "The name of every page",
          },
        },
        { id: "pages", call: "wiki/get_page", with: { page: "Ski/${{ item }}" }, each: "steps.names.output" },
        {
          id: "french",
          call: "host/generate",
          with: { text: "${{ item }}", instructions: "Translate into French" },
          each: "steps.pages.output",
        },
      ],
    },
  ],
  [
    "Duplicate the page Menu as Old/Menu",
    {
      asked: "get the page Menu, then put its text on the page Old/Menu",
      steps: [
        { id: "menu", call: "wiki/get_page", with: { page: "Menu" } },
        { id: "put", call: "wiki/put_page", with: { page: "Old/Menu", body: "${{ steps.menu.text }}" } },
      ],
    },
  ],
];
