// Types `<samepatient-check>` in React's JSX. Enable them with `import type {} from "samepatient/jsx"`.

import type { DetailedHTMLProps, HTMLAttributes } from "react";
import type { DateOrder, NameOrder } from "../generated/types.js";
import type { SamePatientCheck, SamePatientEventMap } from "./element.js";

type EventHandlers = {
  [Name in keyof SamePatientEventMap as `on${Name}`]?: (event: SamePatientEventMap[Name]) => void;
};

export interface SamePatientCheckProps
  extends DetailedHTMLProps<HTMLAttributes<SamePatientCheck>, SamePatientCheck>,
    Partial<Pick<SamePatientCheck, "roster" | "lookup" | "model" | "columns" | "fields" | "wording">>,
    EventHandlers {
  for?: string | undefined;
  exclude?: string | undefined;
  "exclude-source"?: string | undefined;
  "date-order"?: DateOrder | undefined;
  "name-order"?: NameOrder | undefined;
  limit?: number | string | undefined;
  timeout?: number | string | undefined;
}

declare module "react" {
  namespace JSX {
    interface IntrinsicElements {
      "samepatient-check": SamePatientCheckProps;
    }
  }
}
