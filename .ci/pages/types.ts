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
    | { name: "status"; data: Schema["ChatStatus"] }
    | { [Name in keyof BoardEvents]: { name: Name; data: BoardEvents[Name] } }[keyof BoardEvents]
    | { name: "error"; data: Schema["Problem"] }
    | { name: undefined; data: null };

  /** The events of the console's stream. */
  interface BoardEvents {
    inbox: Schema["Inbox"];
    thread: Schema["OpenThread"];
    viewers: Schema["Viewers"];
    newest: Schema["Newest"];
    model: Schema["ModelStatus"];
    pulse: Schema["Pulse"];
  }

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
    keepalive?: boolean;
  }

  interface Stored<Value> {
    get(): Value | null;
    set(value: Value | null): void;
    /** Call this whenever another tab changes the value. */
    watch(onChange: () => unknown): void;
  }

  type FileLabel = "attach" | "close" | "download" | "remove" | "too_large";

  /** What is needed to show a thread's files. */
  interface FileSource {
    say(label: FileLabel): string;
    /** Get what is at this address, after `attachments/`. */
    read(address: string): Promise<Response>;
    onFailure(error: unknown): void;
  }

  /** The files of a message that is being written. */
  interface FileDraft {
    files(): Schema["Attachment"][];
    upload(form: FormData): Promise<void>;
    remove(id: string): void;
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
  type ChatOptions = Partial<Record<"thread" | "token" | "tokenUrl" | "connect" | "labels" | "theme", string | null>>;
  /** A thread's id, and the token that opens it. */
  type Pass = Schema["Token"];
  type Label = keyof typeof ENGLISH;
  type Draft = Pick<Schema["Message"], "author" | "text">;
  type Reply = Pick<Schema["Message"], "author" | "text" | "sources" | "attachments"> & { role: "agent" | "operator" };

  /** One way for a chat to get its pass. */
  interface Access {
    /** Return the pass of whoever is here now, if they have one. `isWanted` says that they have opened the chat. */
    current(isWanted: boolean): Promise<Pass | null>;
    /** Start a thread. Only an anonymous visitor can. */
    begin?(): Promise<Pass>;
    /** Take note that the desk has refused this token. */
    forget(token: string | null): void;
    signOut(): void;
  }

  interface OutboxItem {
    body: Schema["Chat"];
    files: Schema["Attachment"][];
    state: "sending" | "stored" | "failed";
  }

  /** All that a customer has written or picked, and that the desk has not shown back yet. */
  interface Unsent {
    outbox: OutboxItem[];
    typed: string;
    files: Schema["Attachment"][];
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
    /** It aborts when the thread's status, operator or approval is next found to have changed. */
    readonly outdated: AbortSignal;
    files: FileSource;
  }

  type NewsName = keyof BoardEvents | "acted" | "read" | "lost" | "found";
  type WritingMode = "reply" | "comments" | "chat";

  interface OperatorsDraft {
    mode?: WritingMode;
    texts: Partial<Record<WritingMode, string>>;
    files: Schema["Attachment"][];
    /** What was last sent, until it is known to have arrived. */
    attempt?: { mode: WritingMode; text: string; attachments: string[]; message_id: string };
  }

  interface Preferences {
    hiddenQueues: string[];
    notifies: boolean;
    usesKeys: boolean;
  }

  interface ThreadRow {
    thread: Schema["Summary"] & { preview?: string };
    isUnread?: boolean;
    /** The colleagues who have it open. */
    lookers?: string[];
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
  type Bucket = Pick<Schema["Hour"], "threads" | "with_person"> & { day: string; hour: string };

  // What TypeScript's own libraries do not declare

  interface Window {
    deskgraph?: { signOut(): Promise<void> };
  }

  interface JSON {
    parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
    rawJSON?(text: string): object;
  }

  function SwaggerUIBundle(options: { url: string; domNode: Element; deepLinking: boolean; validatorUrl: null }): void;
}
