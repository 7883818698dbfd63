// What layout.js uses of dagre.min.js, for the type checker.
declare namespace dagre {
  namespace graphlib {
    class Graph {
      setGraph(options: { ranksep: number; nodesep: number; edgesep: number }): this;
      setNode(id: string, size: { width: number; height: number }): this;
      setEdge(from: string, to: string, options: { weight?: number }): this;
      node(id: string): Rectangle;
      edge(from: string, to: string): { points: Point[] };
    }
  }
  function layout(graph: graphlib.Graph): void;
}
