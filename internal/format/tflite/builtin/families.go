package builtin

// families lists every translation. A new family is one more line here.
func families() []Table {
	return []Table{
		unaryOps(),
		activationOps(),
		binaryOps(),
		conversionOps(),
		reduceOps(),
		arrayOps(),
		gatherOps(),
		weightedOps(),
		imageOps(),
		recurrentOps(),
		controlOps(),
		signalOps(),
		detectionOps(),
		mediaPipeOps(),
		stableHLOOps(),
		projectionOps(),
	}
}
