// The types that the dashboard's files share. Only the type check reads this.

/** What an element can hold. Lists are flattened, and what is null or false is left out. */
type Child = Node | string | null | undefined | false | Child[];

/** Attributes, listeners such as `onclick`, and CSS variables such as `--hue`. */
type Attributes = Record<string, string | number | false | null | undefined | EventListener>;

/** The parameters in the address, which name a view and what it shows. */
type Place = Record<string, string>;

/** One of the pages under the header. */
interface View {
  element: HTMLElement;
  /** Takes each status of the cluster. */
  show?(status: Status): void;
  /** Takes each failure to get the status. */
  fail?(error: unknown): void;
  /** Moves to another place within the view, which is otherwise built anew. */
  visit?(at: Place): void;
}
