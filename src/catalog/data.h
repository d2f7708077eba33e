/* The files of data/, each ended by NUL. cmake/embed.cmake writes the definitions. */
#ifndef RSPN_CATALOG_DATA_H
#define RSPN_CATALOG_DATA_H

extern const unsigned char rspn_data_sources[], rspn_data_gpus[], rspn_data_nodes[],
    rspn_data_networks[], rspn_data_protocols[], rspn_data_host[], rspn_data_libraries[],
    rspn_data_accuracy[], rspn_data_models[], rspn_data_stacks[];

#endif
