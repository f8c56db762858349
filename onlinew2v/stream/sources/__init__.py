"""Where records come from: files, pipes and Kafka, each of which can say how far it has got."""
