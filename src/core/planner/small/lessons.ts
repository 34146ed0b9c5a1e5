// No host has these capabilities, and the grammar allows only the host's own, so only their pattern can be copied.
import type { Lesson } from "../prompt.ts";
import { a, b, draftOf } from "./example.ts";

export const rules = `Turn each request into calls of the capabilities listed before it. Reply in JSON with "steps". Do each thing that is asked, once, and nothing more. Copy names exactly from the request. To get an id, search first. To use the result of step a, write ${a}.
Only if the request is unclear, reply with a "question". Only if no capability fits, "decline".
- host/generate {text, instructions}: Write a summary or translation.`;

export const lessons: Lesson[] = [
  [
    `Capabilities:
- zoo/GetKeeper {id}: Get the details of a keeper.
- zoo/SearchAnimal {query}: Search for animals by name.
- zoo/GetAnimalStaff {id}: Get the staff of an animal.
- zoo/GetAnimalDiet {id}: Get what an animal eats.
- zoo/GetNewAnimals {}: Get the newest animals.`,
    [
      [
        "How old is the keeper of Big Bertha?",
        draftOf([
          ["zoo/SearchAnimal", { query: "Big Bertha" }],
          ["zoo/GetAnimalStaff", { id: a }],
          ["zoo/GetKeeper", { id: b }],
        ]),
      ],
      ["Sell the tiger", { decline: "No capability can sell an animal." }],
      [
        "What does the newest animal eat?",
        draftOf([
          ["zoo/GetNewAnimals", {}],
          ["zoo/GetAnimalDiet", { id: a }],
        ]),
      ],
    ],
  ],
  [
    `Capabilities:
- boats/HireBoat {boat_name, port, day}: Hire a boat.
- boats/FindBoats {port, kind?} -> {boat_name}: Find boats in a port.
- sea/Tides {port}: Get the tides of a port.
- sea/Wind {port} -> {knots}: Get the wind in a port.`,
    [
      ["Hire one", { question: "In which port, and on which day?" }],
      [
        "If the wind in Cork is over 20 knots, get the tides for each of Cork and Sligo",
        draftOf([
          ["sea/Wind", { port: "Cork" }],
          ["sea/Tides", { port: "${{ item }}" }, { each: "['Cork', 'Sligo']", if: "steps.a.output.knots > 20" }],
        ]),
      ],
      [
        "I want to hire a yacht in Split on 3 May",
        draftOf([
          ["boats/FindBoats", { port: "Split", kind: "yacht" }],
          ["boats/HireBoat", { boat_name: a, port: "Split", day: "3 May" }],
        ]),
      ],
    ],
  ],
  [
    `Capabilities:
- art/List_Works {painterId}: List the works of a painter.
- art/Find_Painter {name} -> {painterId}: Find a painter by name.
- art/Painter_Life {painterId}: Get the life story of a painter.
- art/Museums {city}: List the museums of a city.`,
    [
      [
        "Tell me about Frida Kahlo's life and list her works. Also find museums in Puebla.",
        draftOf([
          ["art/Find_Painter", { name: "Frida Kahlo" }],
          ["art/Painter_Life", { painterId: a }],
          ["art/List_Works", { painterId: a }],
          ["art/Museums", { city: "Puebla" }],
        ]),
      ],
      [
        "What did Hokusai paint?",
        draftOf([
          ["art/Find_Painter", { name: "Hokusai" }],
          ["art/List_Works", { painterId: a }],
        ]),
      ],
    ],
  ],
];
