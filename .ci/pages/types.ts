// The types that the pages' JSDoc comments name. They are global, so the served files need no imports for them.
// Whatever the server sends is derived from openapi.d.ts, which .ci/check-pages generates.
// This is not a .d.ts file, because skipLibCheck would then turn a mistake in it into `any` without a word.
import type { ENGLISH } from "../../api/static/chat/labels.js";
import type { PATHS } from "../../api/static/common/icons.js";
import type { components, paths } from "./openapi";

/** Says whether a path fits a route, segment by segment. A `{parameter}` takes any one segment. */
type Fits<Path, Route> = [Path, Route] extends [`${infer Given}/${infer Rest}`, `${infer Wanted}/${infer WantedRest}`]
  ? Fits<Given, Wanted> extends true
    ? Fits<Rest, WantedRest>
    : false
  : Path extends `${string}/${string}`
    ? false
    : Route extends `${string}/${string}`
      ? false
      : Route extends Path | `{${string}}`
        ? true
        : false;

type WithoutQuery<Path> = Path extends `${infer Before}?${string}` ? Before : Path;
type RouteOf<Path extends string> = {
  [Route in keyof paths]: Fits<`/${WithoutQuery<Path>}`, Route> extends true ? Route : never;
}[keyof paths];

type JsonBody<Body> = { content: { "application/json": Body } };
type Success<Body> = { 200: JsonBody<Body> } | { 201: JsonBody<Body> };
type SuccessOf<Operation> = Operation extends { responses: Success<infer Body> } ? Body : unknown;

type TagOf<Selector> = Selector extends `${infer Tag}.${string}` ? Tag : Selector;
type Handlers = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => unknown;
};

declare global {
  // What the server sends

  type Schema = components["schemas"];

  /** The JSON that a path such as `v1/threads/${id}/steps` answers with. It is `unknown` if no route fits. */
  type AnswerAt<Path extends string, Method extends "get" | "post"> = [RouteOf<Path>] extends [never]
    ? unknown
    : SuccessOf<paths[RouteOf<Path>][Method]>;

  type Step = Schema["Steps"]["steps"][number];
  type StepKind = Step["kind"];
  type StepsByKind = { [Each in Step as Each["kind"]]: Each };
  type Status = Schema["Summary"]["status"];
  type Role = Schema["Message"]["role"];

  /** OpenAPI cannot describe a stream, so the events' names are listed here. A keep-alive has no name. */
  type ServerEvent =
    | { name: "delta"; data: Draft }
    | { name: "reset"; data: object }
    | { name: "handoff"; data: Schema["Handoff"] }
    | { name: "reply"; data: Schema["Message"] }
    | { name: "message"; data: Schema["Message"] }
    | { name: "done"; data: Schema["Answer"] }
    | { name: "error"; data: Schema["Problem"] }
    | { name: undefined; data: null };

  // Shared by the chat and the console

  /** The element that a selector such as "button.quiet" makes. */
  type ElementOf<Selector> =
    TagOf<Selector> extends infer Tag extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Tag] : HTMLElement;
  type Child = Node | string | number | false | null | undefined | Child[];
  type Attributes = Handlers & { style?: Record<string, string | number | undefined>; [name: string]: unknown };
  type ElementParts = [first?: Attributes | Child, ...children: Child[]];
  type IconName = keyof typeof PATHS;

  interface CallOptions {
    key?: string | null;
    body?: object;
    accept?: string;
    signal?: AbortSignal;
    timeoutMs?: number;
  }

  interface Stored<Value> {
    get(): Value | null;
    set(value: Value | null): void;
  }

  /** What is needed to open a help article. */
  interface ArticleReader {
    key(): string | null | undefined;
    /** The company's help site. Without one, an article opens in a dialog. */
    helpUrl?: string;
    closeLabel: string;
    failedLabel: string;
  }

  // The chat

  /** The `data-` attributes of the widget's script tag. */
  type ChatOptions = Partial<Record<"thread" | "token" | "tokenUrl" | "labels" | "theme", string | null>>;
  /** A thread's id, and the token that opens it. */
  type Pass = Schema["Token"];
  type Label = keyof typeof ENGLISH;
  type Draft = Pick<Schema["Message"], "author" | "text">;
  type Reply = Pick<Schema["Message"], "author" | "text" | "sources"> & { role: "agent" | "operator" };

  /** One way for a chat to get its pass. */
  interface Access {
    /** Return the pass from before, if there is one. */
    saved(isOpen: boolean): Promise<Pass | null>;
    /** Get a pass when none is saved. */
    obtain(): Promise<Pass>;
    forget(pass: Pass | null): void;
    /** Say whether there is no pass and no way to get one. */
    isRefused?(): boolean;
    /** The customer may start a new thread. */
    canRestart?: boolean;
  }

  interface OutboxItem {
    body: Schema["Chat"];
    state: "sending" | "stored" | "failed";
  }

  interface Say {
    (label: Label, values?: Record<string, string | number | null>): string;
    who(message: { author: string; role?: Role }): string;
  }

  // The console

  /** How the console shows each kind of step. No kind may be missing. */
  type StepViews = { [Kind in StepKind]: { picture: IconName; headline(step: StepsByKind[Kind]): string } };
  type MessageFrom<Sender extends Role> = StepsByKind["message"] & { role: Sender };

  /** What the parts of a thread's screen share. */
  interface OpenThread {
    id: string;
    /** Its path in the API, after `v1/`. */
    path: `threads/${string}`;
    /** It can be read only once the thread has loaded. */
    readonly details: Schema["Details"];
    steps: Step[];
    past: Schema["Past"];
    /** Post to one of the thread's routes, in the operator's name. */
    act(route: string, body?: object): Promise<unknown>;
  }

  /** A step's place in the graph, and the edges that led there. The wrap-up is at no node. */
  interface Visit {
    step: Step;
    node: string | null;
    moves: Schema["Graph"]["edges"];
  }

  /** One bar of a chart. `text` is shown in place of the amount. */
  interface Bar {
    label: string;
    amount: number;
    text?: string;
  }

  /** One column of the chart of threads. */
  type Bucket = Pick<Schema["Hour"], "threads" | "with_person"> & { label: string };

  // What TypeScript's own libraries do not declare

  interface JSON {
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
    rawJSON?(text: string): object;
  }

  function SwaggerUIBundle(options: { url: string; domNode: Element; deepLinking: boolean; validatorUrl: null }): void;
}
