import {type Type, type} from 'arktype';

/** The union of one `{...header, type, payload}` for each entry of a payload table. */
export function taggedUnion<T>(payloads: Record<string, () => type.Any>, header: () => type.Any): Type<T> {
  const branches = Object.entries(payloads).map(([tag, payload]) =>
    type.raw({'...': header(), type: type.unit(tag), payload: payload()}),
  );
  return branches.reduce((union, branch) => union.or(branch)) as Type<T>;
}
